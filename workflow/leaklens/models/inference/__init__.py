"""Fetching causal language models, and getting text and log-probabilities from them."""
