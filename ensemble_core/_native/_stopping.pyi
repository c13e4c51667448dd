from typing import Any

class StoppingRule:
    is_exhausted: bool
    def __init__(
        self, metric: int, patience: int, tol: float, earlier: list[float], is_gain: bool = False
    ) -> None: ...

class EarlyStopping(StoppingRule):
    best_round: int
    def __init__(
        self, *args: Any, is_gain: bool = False, is_relative: bool = False, slack: float = 0
    ) -> None: ...

class NoRecentGain(StoppingRule): ...
class NoGainOnRecent(StoppingRule): ...
