"""Mail archives: their messages, and their bodies as a corpus."""
