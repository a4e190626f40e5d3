"""The places of a task's objects in its corpus, with the text that each attack takes from them."""
