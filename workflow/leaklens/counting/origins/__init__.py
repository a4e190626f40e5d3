"""Where in the corpus a model's words stand: its addresses and numbers, and its long matches."""
