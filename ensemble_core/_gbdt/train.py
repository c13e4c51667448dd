"""The only loop over rounds. It stays native unless something watches each round."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .._native._rounds import Rounds
from .._native._stopping import StoppingRule
from .._progress import Figures, Progress
from .trainer import Trainer


class Observer(NamedTuple):
    """What follows the rounds. Each function takes the loop, as of the last round.

    ``snapshot`` makes a model for the callbacks of ``progress``, and ``figures`` are for its
    display. ``callback`` runs after every round, and stops the fit by returning True.
    """

    progress: Progress
    snapshot: Callable[[Rounds], Any]
    figures: Callable[[Rounds], Figures] | None = None
    callback: Callable[[Rounds], Any] | None = None


def train(
    trainers: Sequence[Trainer],
    n_rounds: int,
    stopping: Sequence[StoppingRule] = (),
    observer: Observer | None = None,
    n_together: int = 1,
    needs_all: bool = False,
) -> Rounds:
    """Boost until there are ``n_rounds``, or until the observer or a stopping rule ends the fit.

    With ``needs_all``, every rule must agree.

    Several trainers go in step, ``n_together`` at a time, and may run some rounds beyond a stop.
    Their scores are averaged by the weight of their last evaluation sets.
    """
    natives = [trainer.native for trainer in trainers]
    rounds = Rounds(natives, shares_of(trainers), list(stopping), needs_all, n_rounds, n_together)
    if observer is None or not (observer.progress.is_watched or observer.callback):
        rounds.advance(n_rounds)
        return rounds
    progress, snapshot, figures, callback = observer

    def model() -> Any:
        return snapshot(rounds)

    while rounds.goes_on:
        progress.begin(model if rounds.n_rounds else None)
        before = rounds.n_rounds
        rounds.advance(1 if callback else progress.stride)
        stops = callback is not None and bool(callback(rounds))
        if (
            progress.end(model, figures and figures(rounds), n_steps=rounds.n_rounds - before)
            or stops
        ):
            break
    return rounds


def shares_of(trainers: Sequence[Trainer]) -> list[float]:
    """Return the part of each trainer in their mean scores."""
    weights = [trainer.eval_weight for trainer in trainers]
    return [weight / sum(weights) for weight in weights]
