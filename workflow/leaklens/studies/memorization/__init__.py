"""Verbatim memorization: sampling sequences, counting their duplicates, and extracting them."""
