"""The bagging family."""

__all__: list[str] = []
