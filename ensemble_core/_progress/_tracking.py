"""Count the steps of a fit, and pass each on to the display and the callbacks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from copy import copy
from time import monotonic
from typing import Any, Self, TypeVar

from sklearn import get_config
from sklearn.callback import CallbackContext, CallbackSupportMixin, with_callbacks

from ._display import Display, open_display
from ._functions import FunctionCallback, unwrapped, wrapped
from ._status import Figures, Metric, Pace, Status

Data = tuple[Any, ...]  # X, y and the first of ``_METADATA``, as ``fit`` was given them
Snapshot = Callable[[], Any]
Member = TypeVar("Member")
Supplier = Callable[[Callable[[Any], Any], Any], list[Any]]

# Where scikit-learn keeps an estimator's callbacks, and what it adds for the length of a fit.
_CALLBACKS = "_skl_callbacks"
_DURING_FIT = ("_callback_fit_ctx", "_skl_callbacks_to_teardown", "_parent_callback_ctx")
_NOT_STORED = {*_DURING_FIT, "_known", "_supplier"}
_METADATA = ("sample_weight", "X_val", "y_val", "sample_weight_val")
_HOOKS = ("on_fit_task_begin", "on_fit_task_end")
# From scikit-learn 1.10 on, the list of callbacks has a type of its own, and routes metadata.
_CallbackList = type(
    vars(CallbackSupportMixin().set_callbacks(FunctionCallback(print)))[_CALLBACKS]
)
_BATCH_SECONDS = 0.2  # batches double until they last this long, so threads rarely wait
_UNASKED_BATCH_SECONDS = 1.0  # for members, whose last few leave threads idle


def _with_callbacks(state: dict[str, Any], kind: Any, change: Any) -> dict[str, Any]:
    if _CALLBACKS not in state:
        return state
    return state | {_CALLBACKS: kind(map(change, state[_CALLBACKS]))}


def _metadata_by_hook(estimator: Any, data: Data) -> dict[str, Any]:
    """Return the weights for each hook or, under routing, what its callbacks have requested."""
    if get_config()["enable_metadata_routing"] and hasattr(_CallbackList, "get_metadata_routing"):
        named = zip(_METADATA, data[2:], strict=False)
        given = {name: each for name, each in named if each is not None}
        router = CallbackSupportMixin.get_metadata_routing(estimator)
        routed = router.route_params(caller="fit", params=given)["callback"]
        return {hook: routed[hook] for hook in _HOOKS}
    return dict.fromkeys(_HOOKS, None if data[2] is None else {"sample_weight": data[2]})


class Reporting(CallbackSupportMixin):
    """An estimator that takes callbacks. A copy made during its fit has no part in that fit."""

    # Only in a snapshot of a fit in progress: see ``Running.lend``.
    _known: Callable[..., Any] | None = None
    # Only while the members come from elsewhere: see ``supplied``.
    _supplier: Supplier | None = None

    def __getstate__(self) -> dict[str, Any]:
        state: Any = super().__getstate__()
        state = {name: value for name, value in state.items() if name not in _NOT_STORED}
        return _with_callbacks(state, list, unwrapped)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(_with_callbacks(state, _CallbackList, wrapped))

    def get_metadata_routing(self) -> Any:
        """Return the requests for metadata. Callbacks get only what ``fit`` itself takes."""
        return super(CallbackSupportMixin, self).get_metadata_routing()

    def set_callbacks(self, *callbacks: Any) -> Self:
        """Set the callbacks of later fits, and return the estimator.

        Parameters
        ----------
        *callbacks : functions, or callbacks of ``sklearn.callback``
            After each round, tree or member, a function is called as ``function(step, score)``.
            Steps count from 1. The score is that of the validation rows, where greater is better,
            or None if there are none. If the function returns True, that step is the last.

        Examples
        --------
        >>> from ensemble_core import RandomForestRegressor
        >>> forest = RandomForestRegressor().set_callbacks(lambda step, score: step == 3)
        >>> len(forest.fit([[0], [1]], [0, 1]))
        3
        """
        return super().set_callbacks(*map(wrapped, callbacks))


class Progress:
    """The steps of one fit.

    Attributes
    ----------
    is_stopped : bool
        Whether a callback has asked to stop.
    stride : int
        How many steps to take before the next ``end``. It grows beyond 1 only if no single step is
        of interest to anybody.
    """

    def __init__(
        self,
        estimator: Any,
        data: Data,
        status: Status,
        context: CallbackContext | None,
        display: Display | None,
    ) -> None:
        self._estimator, self._data, self._status = estimator, data, status
        self._context, self._display = context, display
        self._functions = [
            each.function for each in callbacks_of(estimator) if isinstance(each, FunctionCallback)
        ]
        self._is_loose = not callbacks_of(estimator) and (display is None or display.is_unasked)
        self._metadata = {} if context is None else _metadata_by_hook(estimator, data)
        self._step: CallbackContext | None = None
        self.is_stopped, self.stride = False, 1

    @property
    def is_watched(self) -> bool:
        """Whether there is a display or a callback."""
        return self._display is not None or not self._is_loose

    @property
    def done(self) -> int:
        """The steps that have ended, with those of earlier fits."""
        return self._status.done

    @property
    def figures(self) -> Figures:
        """The scores and counts on display. The last is the one that matters most."""
        return self._status.figures

    @figures.setter
    def figures(self, figures: Figures) -> None:
        self._status.figures = figures

    def begin(self, model: Snapshot | None) -> None:
        """Open a step. ``model`` is not called before the first."""
        if self._context is not None:
            self._step = self._context.subcontext(task_name=self._status.unit)
            self._call(self._step, "on_fit_task_begin", model if self.done else None)

    def end(
        self,
        model: Snapshot | None,
        figures: Figures | None = None,
        *,
        n_steps: int = 1,
        n_waiting: int = 0,
    ) -> bool:
        """Close the step, or a stride of them, and tell whether a callback wants no more."""
        before, self.figures = self._status.elapsed, figures or {}
        self._status.advance(n_steps, n_waiting)
        if self._is_loose:
            is_quick = self._status.elapsed - before < _BATCH_SECONDS
            self.stride = 2 * n_steps if is_quick else max(1, n_steps // 2)
        if self._display is not None:
            self._display.show()
        score = self.figures.get("validation score")
        stops = [
            each(self.done, None if score is None else float(score)) for each in self._functions
        ]
        self.is_stopped = self._close_step(model) or any(stops)
        return self.is_stopped

    def note(self, figures: Figures) -> None:
        """Show figures of some work that is no step."""
        if self._display is not None:
            self.figures = figures
            self._status.tick()
            self._display.show()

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
        size, longest = n_workers, _UNASKED_BATCH_SECONDS if self._is_loose else _BATCH_SECONDS

        def model() -> Any:
            return model_of(members.copy())

        while len(members) < len(seeds):
            self.begin(model)
            if not ready:
                started = monotonic()
                ready = list(make(seeds[len(members) : len(members) + size]))[::-1]
                size *= 2 if monotonic() - started < longest else 1
            members.append(ready.pop())
            if self.end(model, n_waiting=len(ready)):
                break
        return members

    def _close_step(self, model: Snapshot | None) -> bool:
        step, self._step = self._step, None
        return step is not None and bool(self._call(step, "on_fit_task_end", model))

    def _call(self, task: CallbackContext, hook: str, model: Snapshot | None) -> Any:
        # A snapshot has no callbacks, so that a callback can store it.
        state: Any = None if model is None else lambda: vars(model()) | {_CALLBACKS: []}
        return getattr(task, f"call_{hook}")(
            estimator=self._estimator,
            X=self._data[0],
            y=self._data[1],
            metadata=self._metadata[hook],
            reconstruction_attributes=state,
        )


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
    """Return what ``set_callbacks`` was given, with the functions wrapped."""
    return list(getattr(estimator, _CALLBACKS, []))


@with_callbacks
def _tear_down(estimator: Any) -> None:
    """The decorator does it, on return."""


@contextmanager
def track(
    estimator: Any,
    data: Data,
    unit: str,
    total: int,
    *,
    done: int = 0,
    verbose: int | None = None,
    may_appear: bool | None = None,
    pace: Pace = "steady",
    n_recipes: int = 1,
    metric: Metric | None = None,
) -> Iterator[Progress]:
    """Report a fit of at most ``total`` steps, of which a warm start has some ``done``.

    ``unit`` names a step, and its task. ``verbose`` defaults to the estimator's, if it has one. A
    bar ``may_appear`` unasked; by default, unless ``verbose`` is given here.
    """
    may_appear = verbose is None if may_appear is None else may_appear
    verbose = int(getattr(estimator, "verbose", 0) if verbose is None else verbose)
    metric = metric or Metric()
    status = Status(type(estimator).__name__, unit, int(total), done, pace, n_recipes, metric)
    context: CallbackContext | None = None
    with ExitStack() as stack:
        if not all(isinstance(each, FunctionCallback) for each in callbacks_of(estimator)):
            stack.callback(_tear_down, estimator)
            context = estimator._init_callback_context(max_subtasks=status.total - done)
        display = stack.enter_context(open_display(status, verbose, may_appear))
        progress = Progress(estimator, data, status, context, display)
        if context is not None:
            progress._call(context, "on_fit_task_begin", None)
        yield progress
        progress._close_step(None)  # one that added nothing to the model
        if display is not None:
            status.tick()
            display.finish()
        if context is not None:
            progress._call(context, "on_fit_task_end", lambda: copy(estimator))
