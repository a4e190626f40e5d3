"""Files that are whole or absent: atomic writes, versioned tables and checkpoints."""
