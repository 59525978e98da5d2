"""Progress with time remaining, on standard error: a bar on a terminal, plain lines elsewhere."""

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from rich import progress
from rich.console import Console

FIRST_LINE_AFTER = 2.0  # seconds
LONGEST_SILENCE = 60.0


class Progress:
    """A counted job. rich times it from the end of its first step, which leaves out compiling."""

    def __init__(self, description: str, total: int, done: int, quiet: bool) -> None:
        self.quiet = quiet
        self.bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(),
            console=Console(stderr=True, force_jupyter=False),
            disable=quiet or not sys.stderr.isatty(),
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
            speed_estimate_period=math.inf,
        )
        self.bar.add_task(description, total=total or None, completed=done)
        [self.task] = self.bar.tasks
        self._next_line = FIRST_LINE_AFTER

    @property
    def done(self) -> int:
        return int(self.task.completed)

    def advance(self, steps: int = 1) -> None:
        self.update(self.done + steps)

    def update(self, done: int, total: int | None = None, description: str | None = None) -> None:
        task = self.task
        if total and total != task.total:  # what was done before a total is set does not count to the rate
            self.bar.update(task.id, completed=done)
        self.bar.update(task.id, completed=done, total=total or None, description=description)
        elapsed, left = task.elapsed or 0, task.time_remaining
        if self.bar.disable and left and elapsed >= self._next_line:  # a log's lines grow rarer
            self._next_line = elapsed + min(max(elapsed / 2, FIRST_LINE_AFTER), LONGEST_SILENCE)
            self.say(f"{task.description}: {done:,} of {task.total:,}, about {duration(left)} left")

    def say(self, text: str) -> None:
        """Show a line that stays."""
        if not self.quiet:
            self.bar.console.out(text, highlight=False)


@contextmanager
def show_progress(description: str, total: int = 0, done: int = 0, quiet: bool = False) -> Iterator[Progress]:
    """Show a job of `total` steps, of which an earlier run has `done` some."""
    job = Progress(description, total, done, quiet)
    with nullcontext() if job.bar.disable else job.bar:
        yield job


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"
