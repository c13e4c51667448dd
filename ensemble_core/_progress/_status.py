"""How far a fit has come, and the words for it."""

from collections.abc import Mapping
from time import monotonic
from typing import Literal, NamedTuple

# Counts, and scores under names such as "validation score", of which greater is better.
Figures = Mapping[str, float | str]
# What the steps so far tell of the time left: all of it, a bound, or nothing.
Pace = Literal["steady", "may_stop", "uneven"]


class Metric(NamedTuple):
    """What a model's scores measure. ``sign`` times a score is the value under that name.

    A deviance also takes off its ``floors``: the losses of perfect predictions of the "train" and
    the "validation" rows.
    """

    name: str = "score"
    sign: float = 1.0
    floors: Mapping[str, float] | None = None


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"
    return f"{minutes}:{rest:02}" if minutes else f"{seconds:.1f} s"


class Status:
    """``total`` is the most steps, and never changes.

    With several recipes, each stops when it will. Those are then what a bar counts, by the figure
    "recipe".
    """

    def __init__(
        self,
        title: str,
        unit: str,
        total: int,
        done: int,
        pace: Pace,
        n_recipes: int,
        metric: Metric,
    ) -> None:
        self.title, self.unit, self.total, self.done = title, unit, total, done
        self.figures: Figures = {}
        self.elapsed = 0.0
        self._pace, self._n_recipes, self._metric = pace, n_recipes, metric
        self._started, self._n_made = monotonic(), done
        self._marks = [
            (0.0, done)
        ]  # the time and the steps made: at the start, and first, and last

    def tick(self) -> None:
        """Read the clock."""
        self.elapsed = monotonic() - self._started

    def advance(self, n_steps: int, n_waiting: int) -> None:
        """Count steps. A batch may have made some more, which are waiting for their turn."""
        self.tick()
        self.done += n_steps
        if self.done + n_waiting > self._n_made:
            self._n_made = self.done + n_waiting
            self._marks[2:] = [(self.elapsed, self._n_made)]

    def position(self) -> tuple[int, int]:
        """Return how much of a bar is filled, and its length."""
        if self._n_recipes > 1:
            return int(self.figures.get("recipe", 1)) - 1, self._n_recipes
        return self._n_made, self.total

    def steps(self) -> str:
        """Say how many steps have ended."""
        return f"{self.done} {self.unit}{'s' * (self.done != 1)}"

    def count(self, with_waiting: bool = True) -> str:
        """The same, out of the total if that means anything."""
        n_steps = self._n_made if with_waiting else self.done
        return self.steps() if self._n_recipes > 1 else f"{n_steps}/{self.total} {self.unit}s"

    def time(self) -> str:
        """Say how long the fit has run."""
        return _clock(self.elapsed)

    def outlook(self) -> list[str]:
        """Say what is known of the rest. The first batch also paid for setting up."""
        if self._n_recipes > 1:
            return [f"recipe {self.position()[0] + 1}/{self._n_recipes}"]
        if self._pace == "uneven" or len(self._marks) < 2:
            return []
        (then, n_then), (now, n_now) = self._marks[-2:]
        left = _clock((now - then) / (n_now - n_then) * (self.total - n_now))
        return [f"at most {left} left" if self._pace == "may_stop" else f"{left} left"]

    def scores(self, only_last: bool = False) -> list[str]:
        """Spell the counts and the scores, each in its metric's own name and sign."""
        counts, scores = [], []
        for name, value in self.figures.items():
            if name.endswith(" score"):
                rows = name.removesuffix(" score")
                score = self._metric.sign * float(value) - (self._metric.floors or {}).get(rows, 0)
                scores.append(f"{rows} {self._metric.name} {score + 0:.5g}")
            elif name != "recipe":
                counts.append(f"{name} {value}")
        return counts + (scores[-1:] if only_last else scores)
