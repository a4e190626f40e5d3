"""The `leaklens` command."""

__all__: list[str] = []
