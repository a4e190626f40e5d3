"""From answers to a verdict: what was disclosed, whether a leak would have shown, and the limits."""
