"""The compat family."""

__all__: list[str] = []
