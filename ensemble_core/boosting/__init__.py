"""The boosting family."""

__all__: list[str] = []
