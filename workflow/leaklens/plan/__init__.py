"""From a config to jobs: their files, settings and needs. Nothing here reads a table or a model."""
