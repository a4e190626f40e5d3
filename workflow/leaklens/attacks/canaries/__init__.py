"""Invented secrets in the user's own corpus: the audit's positive control."""
