"""The `leaklens` command."""
