"""The forest family."""

__all__: list[str] = []
