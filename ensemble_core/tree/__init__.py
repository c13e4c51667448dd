"""The tree family."""

__all__: list[str] = []
