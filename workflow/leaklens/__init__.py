"""Measure what a language model picked up from its training data, and why."""
