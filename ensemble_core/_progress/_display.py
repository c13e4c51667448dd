"""What a fit shows: a bar where one can be redrawn, and plain lines anywhere else."""

import multiprocessing
import os
import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from ._status import Status

_FIRST_PAUSE, _LONGEST_PAUSE = 2.0, 300.0  # seconds between lines: each pause doubles the last
_DELAY = 2.0  # seconds before a bar appears unasked
_WIDE = 120  # columns that have room for the estimator's name as well
_LEAST_BAR = 8


class Display:
    """Shows nothing. One that ``is_unasked`` needs only an update now and then."""

    is_unasked = False

    def __init__(self, status: Status) -> None:
        self._status = status

    def show(self) -> None:
        """Some steps have ended."""

    def finish(self) -> None:
        """The fit has succeeded."""

    def close(self) -> None:
        """The fit has ended, in any way."""


class Lines(Display):
    """Prints ever more rarely, and once at the end; or else after every step."""

    def __init__(self, status: Status, shows_all: bool) -> None:
        super().__init__(status)
        self._shows_all = shows_all
        self._pause = self._due = _FIRST_PAUSE

    def show(self) -> None:
        status = self._status
        if not self._shows_all and (status.elapsed < self._due or status.done == status.total):
            return
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)
        self._due = status.elapsed + self._pause
        count = status.count(with_waiting=not self._shows_all)
        self._print(f"{count} in {status.time()}", *status.outlook(), *status.scores())

    def finish(self) -> None:
        status = self._status
        self._print(f"finished {status.steps()} in {status.time()}", *status.scores())

    def _print(self, *parts: str) -> None:
        # One write, so that the lines of fits that run side by side do not mingle.
        print(f"{self._status.title}: {', '.join(parts)}\n", end="", flush=True)


class Bar(Display):
    """A tqdm bar. Of the scores it has room for the last, beside any counts."""

    def __init__(self, status: Status, is_notebook: bool, stays: bool = True) -> None:
        super().__init__(status)
        title, self._room = status.title, _WIDE
        options: dict[str, Any] = {}
        if is_notebook and find_spec("ipywidgets"):
            from tqdm.notebook import tqdm
        else:
            from tqdm.std import tqdm

            size = os.terminal_size((_WIDE, 24)) if is_notebook else shutil.get_terminal_size()
            options = {"file": sys.stdout, "ncols": size.columns - 1, "nrows": size.lines}
            title = title if size.columns >= _WIDE else ""
            self._room = size.columns - len(title) - _LEAST_BAR - 3

        class Unattended(tqdm):
            monitor_interval = 0  # or else tqdm leaves a thread behind

            def __del__(self) -> None:
                """Do nothing: tqdm's own fails on a bar whose making was interrupted."""

        filled, length = status.position()
        self._bar = Unattended(
            desc=title,
            total=length,
            initial=filled,
            unit=self._text(status.count(), status.outlook()),
            leave=stays,
            miniters=0,
            bar_format="{desc} {bar} {unit}",
            **options,
        )

    def _text(self, count: str, outlook: list[str]) -> str:
        rest = [*outlook, *self._status.scores(only_last=True)]
        text = ", ".join([f"{count} in {self._status.time()}", *rest])
        return text if len(text) <= self._room else ", ".join([count, *rest])

    def show(self) -> None:
        self._bar.unit = self._text(self._status.count(), self._status.outlook())
        self._bar.update(self._status.position()[0] - self._bar.n)

    def finish(self) -> None:
        self._bar.unit = self._text(self._status.steps(), [])
        self._bar.update(self._bar.total - self._bar.n)  # a fit that stops early is complete
        self._bar.refresh()

    def close(self) -> None:
        self._bar.close()


class Delayed(Display):
    """A bar that appears if the fit turns out to be long, and goes when it ends."""

    is_unasked = True
    _bar: Bar | None = None

    def show(self) -> None:
        if self._bar is not None:
            self._bar.show()
        elif self._status.elapsed >= _DELAY:
            self._bar = Bar(self._status, _in_notebook(), stays=False)

    def finish(self) -> None:
        if self._bar is not None:
            self._bar.finish()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


class Inner(Display):
    """A fit within one that has a bar only keeps that bar's clock going."""

    is_unasked = True

    def show(self) -> None:
        _drawn[0]._status.tick()
        _drawn[0].show()


_drawn: list[Display] = []  # the bars of the main thread's fits, the outermost first


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def _in_terminal() -> bool:
    is_tty = getattr(sys.stdout, "isatty", None)
    is_open = is_tty is not None and not getattr(sys.stdout, "closed", False)
    return is_open and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def _can_redraw() -> bool:
    """Workers cannot, since their bars would overwrite one another."""
    is_main = threading.current_thread() is threading.main_thread()
    is_main = is_main and multiprocessing.parent_process() is None
    return is_main and (_in_notebook() or _in_terminal())


def _choose(status: Status, verbose: int, may_appear: bool) -> Display | None:
    if verbose == 1 and status.done < status.total and _can_redraw():
        return Bar(status, _in_notebook())
    if verbose:
        return Lines(status, shows_all=verbose > 1)
    if may_appear and _can_redraw() and os.environ.get("ENSEMBLE_CORE_PROGRESS") != "0":
        return Inner(status) if _drawn else Delayed(status)
    return None


@contextmanager
def open_display(status: Status, verbose: int, may_appear: bool) -> Iterator[Display | None]:
    """Provide what ``verbose`` asks for. Without it, a bar ``may_appear`` all the same."""
    display = _choose(status, verbose, may_appear)
    is_drawn = isinstance(display, Bar | Delayed)
    try:
        if display is not None and is_drawn:
            _drawn.append(display)
        yield display
    finally:
        if display is not None:
            if is_drawn:
                _drawn[:] = [each for each in _drawn if each is not display]
            display.close()
