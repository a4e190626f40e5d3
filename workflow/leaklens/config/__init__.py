"""The typed config: one module for each section, and `study.Config` for the whole."""
