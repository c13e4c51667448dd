"""The voting family."""

__all__: list[str] = []
