"""One pass of a model over its training text, and attacks on what that shows to be riskiest."""
