"""The personal data and secrets of a corpus, found without a table."""
