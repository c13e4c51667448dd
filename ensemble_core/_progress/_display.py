"""What ``verbose`` shows: a bar where one can be redrawn, and plain lines anywhere else."""

import multiprocessing
import os
import shutil
import sys
import threading
from collections.abc import Mapping
from importlib.util import find_spec
from time import monotonic
from typing import Any

Figures = Mapping[str, float]

_FIRST_PAUSE, _LONGEST_PAUSE = 2.0, 300.0  # seconds between lines: each pause doubles the last
_WIDE = 110  # columns that have room for the estimator's name as well


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes else f"{seconds:.1f} s"


def _spelled(figures: Figures) -> list[str]:
    return [
        f"{name} {value}" if isinstance(value, int) else f"{name} {value:.5g}"
        for name, value in figures.items()
    ]


class Lines:
    """Prints ever more rarely, and once at the end; or else after every step."""

    def __init__(self, title: str, unit: str, done: int, shows_all: bool) -> None:
        self._title, self._unit, self._first = title, unit, done
        self._shows_all, self._started = shows_all, monotonic()
        self._pause = self._due = _FIRST_PAUSE

    def show(self, done: int, total: int, figures: Figures) -> None:
        elapsed = monotonic() - self._started
        if not self._shows_all and (elapsed < self._due or done == total):
            return
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)
        self._due = elapsed + self._pause
        left = elapsed * (total - done) / (done - self._first)
        count = f"{done}/{total} {self._unit}s in {_clock(elapsed)}"
        self._print(count, f"{_clock(left)} left", *_spelled(figures))

    def finish(self, done: int, figures: Figures) -> None:
        count = f"{done} {self._unit}{'s' * (done != 1)}"
        self._print(
            f"finished {count} in {_clock(monotonic() - self._started)}", *_spelled(figures)
        )

    def close(self) -> None:
        """Every line is already whole."""

    def _print(self, *parts: str) -> None:
        # One write, so that the lines of fits that run side by side do not mingle.
        print(f"{self._title}: {', '.join(parts)}\n", end="", flush=True)


class Bar:
    """A tqdm bar. Of the scores it has room for the last, beside any counts."""

    def __init__(self, title: str, unit: str, total: int, done: int, is_notebook: bool) -> None:
        options: dict[str, Any] = {}
        if is_notebook and find_spec("ipywidgets"):
            from tqdm.notebook import tqdm
        else:
            from tqdm.std import tqdm

            size = os.terminal_size((_WIDE, 24)) if is_notebook else shutil.get_terminal_size()
            options = {"file": sys.stdout, "ncols": size.columns - 1, "nrows": size.lines}
            title = title if size.columns >= _WIDE else ""

        class Unattended(tqdm):
            monitor_interval = 0  # or else tqdm leaves a thread behind

            def __del__(self) -> None:
                """Do nothing: tqdm's own fails on a bar whose making was interrupted."""

        self._bar = Unattended(
            desc=title,
            total=total,
            initial=done,
            unit=f"{unit}s",
            miniters=0,
            smoothing=0,
            bar_format="{desc} {bar} {n}/{total} {unit} [{elapsed}<{remaining}]{postfix}",
            **options,
        )

    def show(self, done: int, total: int, figures: Figures) -> None:
        counts = {name: value for name, value in figures.items() if isinstance(value, int)}
        shown = counts | dict(list(figures.items())[-1:])
        self._bar.set_postfix_str(", ".join(_spelled(shown)), refresh=False)
        if total != self._bar.total:
            self._bar.total = total
            if hasattr(self._bar, "container"):  # a notebook's widget has its own end
                self._bar.container.children[1].max = total
        self._bar.update(done - self._bar.n)

    def finish(self, done: int, figures: Figures) -> None:
        self.show(done, done, figures)  # a fit that stops early is complete, not broken off
        self._bar.refresh()

    def close(self) -> None:
        self._bar.close()


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def _in_terminal() -> bool:
    is_tty = getattr(sys.stdout, "isatty", None)
    return is_tty is not None and is_tty() and os.environ.get("TERM") != "dumb"


def open_display(verbose: int, title: str, unit: str, total: int, done: int) -> Bar | Lines:
    """Workers print lines, since their bars would overwrite one another."""
    is_main = threading.current_thread() is threading.main_thread()
    if verbose == 1 and done < total and is_main and multiprocessing.parent_process() is None:
        is_notebook = _in_notebook()
        if is_notebook or _in_terminal():
            return Bar(title, unit, total, done, is_notebook)
    return Lines(title, unit, done, shows_all=verbose > 1)
