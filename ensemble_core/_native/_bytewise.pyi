from typing import Any

class ByteModel:
    def __init__(self, layout: Any) -> None: ...
