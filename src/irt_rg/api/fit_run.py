"""One fit from start to finish: its checks, its folder, its checkpoints and what it tells the user."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from irt_rg.analysis.guessing.check import record_guessing
from irt_rg.analysis.score_methods import record_other_scores
from irt_rg.config.sampler import SamplerSettings
from irt_rg.engines import MOST_JAGS_RESPONSES, has_jags, with_engine
from irt_rg.engines.sampling.resources import check_disk, check_memory, jags_seconds
from irt_rg.engines.sampling.run import sample
from irt_rg.engines.sampling.state import Checkpoints
from irt_rg.model.specification import Model
from irt_rg.present.progress import Progress, duration, show_progress
from irt_rg.results.result import Posterior
from irt_rg.store.fit_folder import write_fit
from irt_rg.store.folder import sibling, staged_folder
from irt_rg.store.versions import versions

LONG_RUN = 180  # seconds


@dataclass
class FitRun:
    model: Model
    sampler: SamplerSettings
    record: dict[str, Any]  # for run.json: the notes, warnings and input hashes
    out: Path | None
    earlier: Posterior | None = None
    _scratch: Path | None = None
    _staging: ExitStack = field(default_factory=ExitStack)

    def __post_init__(self) -> None:
        self._engine_is_named = self.sampler.engine is not None
        self.sampler = with_engine(self.model, self.sampler)

    def reserve(self, stack: ExitStack, overwrite: bool, inputs: Iterable[Path]) -> None:
        """Fail now if the run cannot finish, and hold its folder until it does or `stack` closes."""
        check_memory(self.model, self.sampler)
        if self.out:
            stack.enter_context(self._staging)
            staged = staged_folder(self.out, overwrite, kind="fit", inputs=inputs)
            self._scratch = self._staging.enter_context(staged)
            check_disk(self.model, self.sampler, self._scratch, self.out)

    def execute(self, quiet: bool) -> Posterior:
        checkpoints = Checkpoints(sibling(self.out.resolve(), "checkpoint")) if self.out else None
        try:
            with show_progress("Starting", quiet=quiet) as progress:
                self._announce(progress)
                posterior = sample(self.model, self.sampler, progress, checkpoints, self.earlier)
            posterior.run.update(self.record, versions=versions())
            record_guessing(posterior)
            if posterior.converged:
                record_other_scores(posterior)
            if self.earlier:  # so that the folder's config reruns the fit at its new length
                self.sampler = self.sampler.model_copy(update={"iterations": posterior.run["iterations"]})
            with self._staging:
                if self._scratch:
                    write_fit(posterior, self.sampler, self._scratch)
        except BaseException as error:
            if checkpoints and checkpoints.exist:
                error.add_note("The chains are saved: the same command goes on from their last checkpoint.")
            raise
        if checkpoints:
            checkpoints.discard()
        return posterior

    def _announce(self, progress: Progress) -> None:
        model = self.model
        verb = "Extending" if self.earlier else "Fitting"
        progress.say(
            f"{verb} {model.settings.name} to {model.n_persons:,} persons and {len(model.test.items):,} "
            f"items, with {self.sampler.chains} chains of the {self.sampler.engine} engine."
        )
        for kind in ("note", "warning"):
            for line in self.record[f"{kind}s"]:
                progress.say(f"{kind.capitalize()}: {line}")
        if self.sampler.engine == "jags" and (seconds := jags_seconds(model, self.sampler)) > LONG_RUN:
            progress.say(
                f"Through JAGS this may take about {duration(seconds)}. "
                "`--engine native` samples the same posterior in a small part of that time."
            )
        elif not self._engine_is_named:
            progress.say(_other_engine(self.sampler.engine == "jags"))


def _other_engine(is_jags: bool) -> str:
    rule = f"JAGS is the default for a paper's model on up to {MOST_JAGS_RESPONSES:,} responses"
    if is_jags:
        return f"{rule}. `--engine native` samples the same posterior, much faster."
    if has_jags():
        return f"{rule} only. `--engine jags` samples the same posterior, more slowly."
    return "JAGS is not installed. After `pip install pyjags`, `--engine jags` samples the same posterior."
