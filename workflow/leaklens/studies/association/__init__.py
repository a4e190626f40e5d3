"""Plain functions from polars frames to polars frames: scores, tables and the figures' points."""
