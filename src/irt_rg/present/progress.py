"""Progress with time remaining, on standard error: a bar on a terminal, plain lines elsewhere."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

FIRST_LINE_AFTER = 2.0  # seconds
LONGEST_SILENCE = 60.0
SHORTEST_TIMING = 0.5


class Progress:
    """A counted job. This base shows nothing."""

    def __init__(self, description: str = "", total: int = 0, done: int = 0) -> None:
        self.description, self.total, self.done = description, total, done
        self.began = time.monotonic()
        self._first = (self.began, done)  # the time and count from which the rate is measured
        # A job that gives its total later is timed from its first step's end, which leaves out compiling.
        self._untimed_updates = 0 if total else 2

    def advance(self, steps: int = 1) -> None:
        self.update(self.done + steps)

    def update(self, done: int, total: int | None = None, description: str | None = None) -> None:
        if self._untimed_updates and (not self.total or done > self.done):
            self._untimed_updates -= 1
            self._first = (time.monotonic(), done)
        self.done, self.total = done, total or self.total
        self.description = description or self.description
        self._show()

    def say(self, text: str) -> None:
        """Show a line that stays."""

    @property
    def seconds_left(self) -> float | None:
        since, count = self._first
        elapsed = time.monotonic() - since
        if self.done <= count or elapsed < SHORTEST_TIMING:
            return None
        return max(self.total - self.done, 0) * elapsed / (self.done - count)

    def _time_left(self) -> str:
        return "starting" if self.seconds_left is None else f"about {duration(self.seconds_left)} left"

    def _show(self) -> None:
        pass


class _Lines(Progress):
    """Lines that grow rarer as the job goes on, for a log or a notebook."""

    _next_line = FIRST_LINE_AFTER

    def say(self, text: str) -> None:
        print(text, file=sys.stderr, flush=True)

    def _show(self) -> None:
        elapsed = time.monotonic() - self.began
        if elapsed >= self._next_line and self.seconds_left is not None:
            self._next_line = elapsed + min(max(elapsed / 2, FIRST_LINE_AFTER), LONGEST_SILENCE)
            self.say(f"{self.description}: {self.done:,} of {self.total:,}, {self._time_left()}")


class _Bar(Progress):
    def __init__(self, description: str, total: int, done: int) -> None:
        from rich import console, progress

        super().__init__(description, total, done)
        self.bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TextColumn("{task.fields[left]}", markup=False),
            console=console.Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
        )
        self._task = self.bar.add_task(description, total=total or None, completed=done, left="starting")

    def say(self, text: str) -> None:
        self.bar.console.print(text, markup=False, highlight=False, emoji=False, soft_wrap=True)

    def _show(self) -> None:
        self.bar.update(
            self._task,
            description=self.description,
            completed=self.done,
            total=self.total,
            left=self._time_left(),
        )


@contextmanager
def show_progress(description: str, total: int = 0, done: int = 0, quiet: bool = False) -> Iterator[Progress]:
    """Show a job of `total` steps, of which an earlier run has `done` some."""
    if quiet:
        yield Progress(description, total, done)
    elif sys.stderr.isatty():
        progress = _Bar(description, total, done)
        with progress.bar:
            yield progress
    else:
        yield _Lines(description, total, done)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"
