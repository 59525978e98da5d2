"""The chains of one run, moved forward together a batch at a time."""

from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, cast

import numpy as np

from irt_rg.config.sampler import SamplerSettings
from irt_rg.engines.sampling.plan import Plan
from irt_rg.engines.sampling.runner import ChainRunner
from irt_rg.engines.sampling.state import State, named, part, without
from irt_rg.errors import RunError
from irt_rg.model.specification import Model, Values
from irt_rg.workers import Worker

_hosted: list[ChainRunner] = []  # in a worker: its one chain


@dataclass(eq=False)
class Member:
    """A chain as the run sees it: how far it is, and its item and population draws."""

    index: int
    start: Callable[[], ChainRunner]
    plan: Plan
    burnt: int = 0
    kept: int = 0
    batches: list[Values] = field(default_factory=list)
    resume_from: State | None = None
    runner: ChainRunner | None = None

    def restore(self, state: State) -> None:
        self.burnt, self.kept = int(state["burnt"]), int(state["kept"])
        self.batches = [part(state, "draws")] if self.kept else []
        self.resume_from = without(state, "draws")

    def step(self, goal: int) -> None:
        """Run one batch toward `goal` kept iterations."""
        runner = self._started()
        if self.burnt < self.plan.burn_in:
            size = self.plan.next_batch(self.burnt, self.plan.burn_in)
            runner.burn_in(size)
            self.burnt += size
        else:
            size = self.plan.next_batch(self.kept, goal)
            self.batches.append(runner.advance(size))
            self.kept += size

    def draws(self) -> Values:
        if len(self.batches) > 1:
            names = self.batches[0]
            self.batches = [{name: np.concatenate([batch[name] for batch in self.batches]) for name in names}]
        return self.batches[0] if self.batches else {}

    def save(self) -> State:
        return (self.resume_from or self._started().save()) | named("draws", self.draws())

    def _started(self) -> ChainRunner:
        if self.runner is None:
            self.runner = self.start()
            if self.resume_from:
                self.runner.restore(self.resume_from)
                self.resume_from = None
        return self.runner


@dataclass(frozen=True, eq=False)
class Team:
    members: list[Member]
    threads: ThreadPoolExecutor | None

    def advance_to(self, goal: int) -> Iterator[Member]:
        """Bring every chain to `goal` kept iterations. Yields a member, at rest, after each batch."""
        behind = [member for member in self.members if member.kept < goal]
        if self.threads is None:
            for member in behind:
                while member.kept < goal:
                    member.step(goal)
                    yield member
            return
        running = {self.threads.submit(member.step, goal): member for member in behind}
        while running:
            # The time-out lets Ctrl-C through where a wait cannot be interrupted.
            for future in wait(running, timeout=0.5, return_when=FIRST_COMPLETED).done:
                future.result()
                member = running.pop(future)
                yield member
                if member.kept < goal:
                    running[self.threads.submit(member.step, goal)] = member


@contextmanager
def assemble(model: Model, settings: SamplerSettings, plan: Plan) -> Iterator[Team]:
    """A team whose threads and processes end with the block.

    By default all chains run at once, so that three keep two cores busy to the end.
    """
    workers = min(settings.workers or settings.chains, settings.chains)
    # A chain that starts afresh after some draws must not repeat them.
    seeds = np.random.SeedSequence([settings.seed, plan.earlier_length]).spawn(settings.chains)
    with ExitStack() as stack:
        starts: list[Callable[[], ChainRunner]]
        if workers == 1 or plan.engine.runs_in_threads:
            starter = plan.engine.prepare(model)
            starts = [partial(ChainRunner, model, plan, starter, seed) for seed in seeds]
        else:
            starts = []
            for seed in seeds:
                worker = stack.enter_context(closing(Worker()))
                worker.submit(int)  # starts it from this thread, which outlives it
                starts.append(partial(_start_remotely, worker, model, plan, seed))
        threads = None
        if workers > 1:
            threads = ThreadPoolExecutor(workers, thread_name_prefix="chain")
            stack.callback(threads.shutdown, wait=False, cancel_futures=True)
        yield Team([Member(index, start, plan) for index, start in enumerate(starts)], threads)


@dataclass(frozen=True)
class _RemoteRunner:
    """Has the methods of the `ChainRunner` in a worker."""

    worker: Worker

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(self.run, _call_hosted, method)

    def run(self, function: Callable[..., Any], *arguments: object) -> Any:
        try:
            return self.worker.submit(function, *arguments).result()
        except BrokenExecutor as error:
            raise RunError("the process of a chain ended, perhaps for want of memory.") from error


def _start_remotely(worker: Worker, model: Model, plan: Plan, seed: np.random.SeedSequence) -> ChainRunner:
    runner = _RemoteRunner(worker)
    runner.run(_host, model, plan, seed)
    return cast(ChainRunner, runner)


def _host(model: Model, plan: Plan, seed: np.random.SeedSequence) -> None:
    _hosted.append(ChainRunner(model, plan, plan.engine.prepare(model), seed))


def _call_hosted(method: str, *arguments: object) -> Any:
    return getattr(_hosted[0], method)(*arguments)
