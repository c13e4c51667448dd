from ._objective import Objective

DISTRIBUTIONS: tuple[str, ...]

class AftObjective(Objective): ...
