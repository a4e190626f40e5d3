"""Membership inference: telling what a model was trained on from what it was not."""
