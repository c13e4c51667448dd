from typing import Any

from numpy.typing import NDArray

class FlatTreeOwner:
    def arrays(self) -> tuple[NDArray[Any], ...]: ...
