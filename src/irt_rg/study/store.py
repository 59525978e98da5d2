"""A study's folder: a file for each finished fit, and the settings that they were made with."""

import hashlib
import json
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from irt_rg.config.priors import Priors
from irt_rg.config.study import Study
from irt_rg.config.study_design import GENERATING_PRIORS
from irt_rg.errors import InputError
from irt_rg.files import replacing, writing
from irt_rg.store.folder import locked
from irt_rg.store.versions import versions
from irt_rg.study.record import Record

MANIFEST = "study.json"
FORMAT = 1
TABLES = ("estimates", "fits", "convergence", "families", "persons", "classification", "recovery")
SUMMARIES = ("figures", *(f"{table}.csv" for table in TABLES))


@dataclass(frozen=True)
class Store:
    folder: Path

    def save(self, record: Record) -> None:
        path = self._path(*(record.facts[key] for key in ("condition", "model", "replication")))
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as partial:
                partial.write_bytes(record.to_bytes())

    def load(self, condition: str, model: str, replication: int) -> Record | None:
        """None if the fit is yet to be done, or its file is damaged and it must be done again."""
        try:
            return Record.from_bytes(self._path(condition, model, replication).read_bytes())
        except (FileNotFoundError, EOFError, ValueError, KeyError, zipfile.BadZipFile, zlib.error):
            return None

    def has_fits(self, condition: str, model: str) -> bool:
        return any(self._path(condition, model, 0).parent.glob("*.npz"))

    @contextmanager
    def new_summaries(self) -> Iterator[Path]:
        """A scratch folder for the summaries. Old and new ones never stand side by side."""
        scratch = self.folder / ".summaries.partial"
        with writing(self.folder):
            _remove(scratch)
            scratch.mkdir()
            try:
                yield scratch
                self.remove_summaries()
                for name in SUMMARIES:  # recovery.csv comes last, and so vouches for the rest
                    if (scratch / name).exists():
                        (scratch / name).rename(self.folder / name)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)

    def remove_summaries(self) -> None:
        for name in reversed(SUMMARIES):
            _remove(self.folder / name)

    def _path(self, condition: str, model: str, replication: int) -> Path:
        return self.folder / "fits" / file_name(condition) / file_name(model) / f"{replication:04}.npz"


def file_name(label: str) -> str:
    """A label as it is, where that is safe on any system; otherwise its plain letters and a digest."""
    plain = re.sub(r"[^a-z0-9]+", "-", label.lower()).strip("-")[:60]
    return label if plain == label else f"{plain}_{hashlib.sha256(label.encode()).hexdigest()[:8]}"


@contextmanager
def open_store(out: Path, study: Study, overwrite: bool = False) -> Iterator[Store]:
    """Hold `out` for `study`, unless it has fits of anything else. `overwrite` discards its fits."""
    with locked(out):
        store, manifest = Store(out), _manifest(study)
        if earlier := _earlier_manifest(out):
            if overwrite:
                with writing(out):
                    store.remove_summaries()
                    _remove(out / "fits")
            elif change := _first_change(store, earlier, manifest):
                raise InputError(
                    f"{out} holds fits of another design: {change}. "
                    "Choose another --out, or add --overwrite to discard them."
                )
        with writing(out):
            out.mkdir(exist_ok=True)
            with replacing(out / MANIFEST) as partial:
                partial.write_text(json.dumps(manifest, indent=1), encoding="utf-8")
        yield store


def _manifest(study: Study) -> dict[str, Any]:
    unused = set(Priors.model_fields) - GENERATING_PRIORS
    return {
        "format": FORMAT,
        "title": study.title,
        "versions": versions(),
        "seed": study.seed,
        "sampler": study.sampler.model_dump(mode="json", exclude={"seed", "workers"}),
        "conditions": {
            name: design.model_dump(mode="json", exclude={"generate": {"priors": unused}}, exclude_none=True)
            | {"groups": [list(group) for group in design.groups.items()]}  # their order matters
            for name, design in study.conditions.items()
        },
        "models": {label: model.model_dump(mode="json") for label, model in study.models.items()},
    }


def _earlier_manifest(out: Path) -> dict[str, Any] | None:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out the name of a folder.")
    if not any(out.glob("[!.]*")):
        return None
    try:
        manifest = json.loads((out / MANIFEST).read_bytes())
    except (FileNotFoundError, ValueError):
        manifest = None
    if not (isinstance(manifest, dict) and {"format", "conditions", "models"} <= set(manifest)):
        raise InputError(
            f"{out} already holds files, and no readable {MANIFEST} marks them as a study's. "
            "Choose a new or empty folder with --out."
        )
    return manifest


def _first_change(store: Store, old: dict[str, Any], new: dict[str, Any]) -> str | None:
    """What differs in the settings behind the saved fits. New conditions and models are welcome."""
    for condition in old["conditions"]:
        for model in old["models"]:
            if store.has_fits(condition, model):
                before, after = (_settings_behind(manifest, condition, model) for manifest in (old, new))
                if change := _difference(before, after):
                    return change
    return None


def _settings_behind(manifest: dict[str, Any], condition: str, model: str) -> dict[str, Any]:
    return {key: manifest.get(key) for key in ("format", "seed", "sampler")} | {
        "conditions": {condition: manifest["conditions"].get(condition)},
        "models": {model: manifest["models"].get(model)},
    }


def _difference(old: Any, new: Any, path: tuple[str, ...] = ()) -> str | None:
    if isinstance(old, dict) and isinstance(new, dict):
        changes = (_difference(old.get(key), new.get(key), (*path, key)) for key in old | new)
        return next(filter(None, changes), None)
    if old == new:
        return None
    name = ".".join(path)
    if old is None or new is None:
        return f"`{name}` is {'new' if old is None else 'gone'}"
    return f"`{name}` was {str(old)[:200]} and is now {str(new)[:200]}"


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
