"""Copies of a corpus without chosen items, people or repeated documents."""
