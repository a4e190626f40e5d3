"""Filters that take personal data out of a model's answers."""
