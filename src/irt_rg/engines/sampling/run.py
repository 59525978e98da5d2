"""A whole run: burn in, sample, look, and go on until the targets are met."""

import time
from dataclasses import dataclass
from typing import Any, Protocol

from threadpoolctl import threadpool_limits

from irt_rg.config.sampler import SamplerSettings
from irt_rg.engines import with_engine
from irt_rg.engines.sampling.collect import collect, final_states, joined_draws
from irt_rg.engines.sampling.plan import Plan, likely_length, make_plan
from irt_rg.engines.sampling.state import Checkpoints
from irt_rg.engines.sampling.stopping import judge, why_hopeless
from irt_rg.engines.sampling.team import Member, Team, assemble
from irt_rg.model.fingerprint import fingerprint
from irt_rg.model.specification import Model
from irt_rg.results.result import Posterior


class Progress(Protocol):
    def update(self, done: int, total: int | None = None, description: str | None = None) -> None: ...

    def say(self, text: str) -> None: ...


def sample(
    model: Model,
    settings: SamplerSettings,
    progress: Progress | None = None,
    checkpoints: Checkpoints | None = None,
    earlier: Posterior | None = None,
) -> Posterior:
    """Draw from the posterior of `model`, or add draws to those of `earlier`.

    The numbers depend on the model and the settings, and not on `settings.workers`. With one worker
    everything runs in the calling thread.
    """
    began = time.perf_counter()
    settings = with_engine(model, settings)
    plan = make_plan(model, settings, earlier.chain_states[0] if earlier else None)
    # The chains use the cores, and BLAS threads would only wait on them.
    with threadpool_limits(1, "blas"), assemble(model, settings, plan) as team:
        run = _Run(model, settings, plan, team, progress, checkpoints)
        if earlier:
            for member, state in zip(team.members, final_states(earlier), strict=True):
                member.restore(state)
        run.resume()
        stopped_early = run.meet_targets()
        if checkpoints and checkpoints.exist:  # so that a failure to write the results loses nothing
            for member in team.members:
                run.save_checkpoint(member)
        states = [member.save() for member in team.members]
    posterior = collect(model, settings, plan, states)
    posterior.run["stopped_early"] = stopped_early
    posterior.run["seconds"] = time.perf_counter() - began + (earlier.run["seconds"] if earlier else 0)
    return posterior


@dataclass
class _Run:
    model: Model
    settings: SamplerSettings
    plan: Plan
    team: Team
    progress: Progress | None
    checkpoints: Checkpoints | None
    warned: bool = False

    @property
    def limit(self) -> int:
        return self.settings.iterations or self.settings.max_iterations

    def resume(self) -> None:
        if not self.checkpoints:
            return
        self.checkpoints.open(fingerprint(self.model), self.plan, self.settings.seed)
        before = self._done()
        for member in self.team.members:
            state = self.checkpoints.read(member.index)
            if state and member.kept <= state["kept"] <= self.limit:
                member.restore(state)
        if self.progress and self._done() > before:
            each = self._done() // len(self.team.members)
            self.progress.say(f"Resuming from {self.checkpoints.folder}, {each:,} iterations a chain in.")

    def meet_targets(self) -> dict[str, Any] | None:
        """Returns why the run gave up before its limit, if it did.

        A resumed run takes the same looks as an unbroken one, so that it stops at the same length.
        """
        first_look = max(self.plan.whole_batches(self.plan.engine.first_check), self.plan.earlier_length)
        goal = self.settings.iterations or min(first_look, self.limit)
        expected, status = max(goal, likely_length(self.settings)), ""
        while True:
            self._advance(goal, expected, status)
            if goal >= self.limit:
                return None
            draws = joined_draws(self.model, [member.draws() for member in self.team.members], goal)
            verdict = judge(self.model, draws, self.settings)
            if all(member.kept == goal for member in self.team.members):
                if verdict.converged and verdict.enough_ess:
                    return None
                # An extension is asked for in the knowledge of the draws so far, so it at least doubles them.
                may_give_up = not verdict.converged and goal >= 2 * self.plan.earlier_length
                if may_give_up and (reason := why_hopeless(self.model, draws, self.settings)):
                    return reason
            status = f" (PSRF {verdict.psrf:.3f}, ESS {verdict.ess:.0f} of {self.settings.min_ess})"
            goal, expected = (
                min(self.plan.whole_batches(goal * growth), self.limit)
                for growth in (verdict.growth_before_next_look, verdict.growth_needed)
            )

    def save_checkpoint(self, member: Member) -> None:
        assert self.checkpoints
        try:
            self.checkpoints.write(member.index, member.save())
        except OSError as error:
            if self.progress and not self.warned:
                self.progress.say(
                    f"Warning: cannot write a checkpoint in {self.checkpoints.folder} ({error.strerror}). "
                    "Sampling goes on, but the results will need room there too."
                )
            self.warned = True

    def _advance(self, goal: int, expected: int, status: str) -> None:
        self._show(expected, status)
        for member in self.team.advance_to(goal):
            self._show(expected, status)
            if self.checkpoints and self.checkpoints.is_due(member.index):
                self.save_checkpoint(member)

    def _show(self, expected: int, status: str) -> None:
        if self.progress:
            members = self.team.members
            phase = "Sampling" if any(m.burnt >= self.plan.burn_in for m in members) else "Burn-in"
            self.progress.update(self._done(), len(members) * (self.plan.burn_in + expected), phase + status)

    def _done(self) -> int:
        return sum(member.burnt + member.kept for member in self.team.members)
