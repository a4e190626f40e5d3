"""Reading and writing the shards of a corpus."""
