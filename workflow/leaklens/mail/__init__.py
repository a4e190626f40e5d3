"""Mail archives: their messages, the people named in them, and their bodies as a corpus."""
