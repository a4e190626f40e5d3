"""A controlled study: a corpus whose contents are known exactly, and models trained on it."""
