"""Count the steps of a fit, and pass each on to the display and the callbacks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from copy import copy
from time import monotonic
from typing import Any, TypeVar

from sklearn.callback import CallbackContext, CallbackSupportMixin, with_callbacks

from ._display import Bar, Figures, Lines, open_display

Data = tuple[Any, Any, Any]  # X, y and sample_weight, as ``fit`` was given them
Snapshot = Callable[[], Any]
Member = TypeVar("Member")
Supplier = Callable[[Callable[[Any], Any], Any], list[Any]]

# Where scikit-learn keeps an estimator's callbacks, and what it adds for the length of a fit.
_CALLBACKS = "_skl_callbacks"
_DURING_FIT = ("_callback_fit_ctx", "_skl_callbacks_to_teardown", "_parent_callback_ctx")
_NOT_STORED = {*_DURING_FIT, "_known", "_supplier"}
_BATCH_SECONDS = 0.2  # batches double until they last this long, so threads rarely wait


class Reporting(CallbackSupportMixin):
    """An estimator that takes callbacks. A copy made during its fit has no part in that fit."""

    # Only in a copy that stands in for a model on its way: see ``Running.lend``.
    _known: Callable[..., Any] | None = None
    # Only while the members come from elsewhere: see ``supplied``.
    _supplier: Supplier | None = None

    def __getstate__(self) -> dict[str, Any]:
        state: Any = super().__getstate__()
        return {name: value for name, value in state.items() if name not in _NOT_STORED}


class Progress:
    """The steps of one fit.

    Attributes
    ----------
    done : int
        The steps that have ended, with those of earlier fits.
    total : int
        The most steps. Lower it when some turn out not to be needed.
    figures : mapping
        The scores and counts on display. The last is the one that matters most.
    is_stopped : bool
        Whether a callback has asked to stop.
    """

    def __init__(
        self,
        estimator: Any,
        data: Data,
        unit: str,
        total: int,
        done: int,
        context: CallbackContext | None,
        display: Bar | Lines | None,
    ) -> None:
        self._estimator, self._data, self._unit = estimator, data, unit
        self._context, self._display = context, display
        self._step: CallbackContext | None = None
        self.total, self.done = total, done
        self.figures: Figures = {}
        self.is_stopped = False

    @property
    def is_watched(self) -> bool:
        """Whether there is a display or a callback."""
        return self._context is not None or self._display is not None

    def begin(self, model: Snapshot | None) -> None:
        """Open a step. ``model`` is not called before the first."""
        if self._context is not None:
            self._step = self._context.subcontext(task_name=self._unit)
            self._step.call_on_fit_task_begin(**self._arguments(model if self.done else None))

    def end(self, model: Snapshot, figures: Figures | None = None) -> bool:
        """Close the step, and tell whether a callback wants it to be the last."""
        self.done += 1
        self.figures = figures or {}
        if self._display is not None:
            self._display.show(self.done, self.total, self.figures)
        if self._step is not None:
            self.is_stopped = self._close_step(model)
        return self.is_stopped

    def gather(
        self,
        make: Callable[[Any], Iterable[Member]],
        seeds: Sequence[Any] | Any,
        model_of: Callable[[list[Member]], Any],
        n_workers: int,
    ) -> list[Member]:
        """Return what ``make`` makes of slices of ``seeds``: a step for each, until one stops.

        Members beyond a stop are dropped, so the result does not depend on the batches.
        """
        if self._estimator._supplier is not None:
            return self._estimator._supplier(make, seeds)
        if not self.is_watched:
            return list(make(seeds)) if len(seeds) else []
        members: list[Member] = []
        ready: list[Member] = []
        size = n_workers

        def model() -> Any:
            return model_of(members.copy())

        while len(members) < len(seeds):
            self.begin(model)
            if not ready:
                started = monotonic()
                ready = list(make(seeds[len(members) : len(members) + size]))[::-1]
                size *= 2 if monotonic() - started < _BATCH_SECONDS else 1
            members.append(ready.pop())
            if self.end(model):
                break
        return members

    def _close_step(self, model: Snapshot | None) -> bool:
        step, self._step = self._step, None
        return step is not None and bool(step.call_on_fit_task_end(**self._arguments(model)))

    def _arguments(self, model: Snapshot | None) -> dict[str, Any]:
        X, y, weights = self._data
        # A model on its way has no callbacks, so one of them can store it.
        state: Any = None if model is None else lambda: vars(model()) | {_CALLBACKS: []}
        return {
            "estimator": self._estimator,
            "X": X,
            "y": y,
            "metadata": None if weights is None else {"sample_weight": weights},
            "reconstruction_attributes": state,
        }


@contextmanager
def supplied(estimator: Reporting, supplier: Supplier) -> Iterator[None]:
    """Let the fits in this block get their members from ``supplier(make, seeds)``.

    A cluster runs one fit on each worker to make a share of them, and one more to take them all in.
    """
    estimator._supplier = supplier
    try:
        yield
    finally:
        del estimator._supplier


def callbacks_of(estimator: Any) -> list[Any]:
    """Return what ``set_callbacks`` was given."""
    return list(getattr(estimator, _CALLBACKS, []))


@with_callbacks
def _tear_down(estimator: Any) -> None:
    """The decorator does it, on return."""


@contextmanager
def track(
    estimator: Any, data: Data, unit: str, total: int, *, done: int = 0, verbose: int | None = None
) -> Iterator[Progress]:
    """Report a fit of at most ``total`` steps, of which a warm start has some ``done``.

    ``unit`` names a step, and its task. ``verbose`` defaults to the estimator's, if it has one.
    """
    verbose = int(getattr(estimator, "verbose", 0) if verbose is None else verbose)
    total, title = int(total), type(estimator).__name__
    context: CallbackContext | None = None
    display: Bar | Lines | None = None
    with ExitStack() as stack:
        if callbacks_of(estimator):
            stack.callback(_tear_down, estimator)
            context = estimator._init_callback_context(max_subtasks=total - done)
        if verbose:
            display = open_display(verbose, title, unit, total, done)
            stack.callback(display.close)
        progress = Progress(estimator, data, unit, total, done, context, display)
        if context is not None:
            context.call_on_fit_task_begin(**progress._arguments(None))
        yield progress
        progress._close_step(None)  # one that added nothing to the model
        if display is not None:
            display.finish(progress.done, progress.figures)
        if context is not None:
            context.call_on_fit_task_end(**progress._arguments(lambda: copy(estimator)))
