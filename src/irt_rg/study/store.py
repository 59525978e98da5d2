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
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from irt_rg.config.priors import Priors
from irt_rg.config.study import Study
from irt_rg.config.study_design import GENERATING_PRIORS
from irt_rg.errors import InputError
from irt_rg.files import replacing, writing
from irt_rg.store.folder import locked
from irt_rg.store.migrations import FORMAT, STUDY_MANIFEST, read_study_manifest, refuse_newer
from irt_rg.store.versions import versions
from irt_rg.study.record import FAILED, Record

TABLES = ("estimates", "fits", "convergence", "families", "persons", "classification", "outcomes", "recovery")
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
        """Failures do not count, so that what caused them can be mended."""
        numbers = (int(path.stem) for path in self._path(condition, model, 0).parent.glob("[0-9]*.npz"))
        return any(self.is_done(condition, model, number) for number in numbers)

    def is_done(self, condition: str, model: str, replication: int) -> bool:
        """A failed fit is tried again, on the same data and seed: the machine may have been the cause."""
        record = self.load(condition, model, replication)
        return record is not None and record.facts.get("status") != FAILED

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
            else:
                refuse_newer(out, earlier["format"])
                manifest["begun_in_format"] = earlier["begun_in_format"]
                if change := _first_change(store, earlier, study):
                    raise InputError(
                        f"{out} holds fits of another design: {change}. "
                        "Choose another --out, or add --overwrite to discard them."
                    )
        with writing(out):
            out.mkdir(exist_ok=True)
            with replacing(out / STUDY_MANIFEST) as partial:
                partial.write_text(json.dumps(manifest, indent=1), encoding="utf-8")
        yield store


def _manifest(study: Study) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "begun_in_format": FORMAT,
        "title": study.title,
        "versions": versions(),
        "seed": study.seed,
        "sampler": _saved(study.sampler),
        "conditions": {name: _saved(design) for name, design in study.conditions.items()},
        "models": {label: _saved(model) for label, model in study.models.items()},
        "outcomes": {outcome.name: _saved(outcome) for outcome in study.outcomes},
    }


def _saved(settings: BaseModel) -> dict[str, Any]:
    """What decides the numbers of a fit."""
    unused = set(Priors.model_fields) - GENERATING_PRIORS
    saved = settings.model_dump(mode="json", exclude={"workers": True, "generate": {"priors": unused}})
    if "groups" in saved:  # their order matters
        saved["groups"] = [list(group) for group in saved["groups"].items()]
    return saved


def _as_today(saved: dict[str, Any], like: BaseModel) -> dict[str, Any]:
    """Settings that were saved, with the defaults of those that have been added since."""
    given = saved | {"groups": dict(saved["groups"])} if "groups" in saved else saved
    try:
        return _saved(like.model_validate(given))
    except ValidationError:  # they are of another kind than `like`
        return saved


def _earlier_manifest(out: Path) -> dict[str, Any] | None:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out the name of a folder.")
    manifest = read_study_manifest(out)
    if not manifest and any(out.glob("[!.]*")):
        raise InputError(
            f"{out} already holds files, and no readable {STUDY_MANIFEST} marks them as a study's. "
            "Choose a new or empty folder with --out."
        )
    return manifest


def _first_change(store: Store, old: dict[str, Any], study: Study) -> str | None:
    """What differs in the settings behind the saved fits. New conditions and models are welcome."""
    fitted = [cell for cell in product(old["conditions"], old["models"]) if store.has_fits(*cell)]
    pairs: dict[str, tuple[dict[str, Any], BaseModel | None]] = {"sampler": (old["sampler"], study.sampler)}
    for condition, model in fitted:
        pairs[f"conditions.{condition}"] = old["conditions"][condition], study.conditions.get(condition)
        pairs[f"models.{model}"] = old["models"][model], study.models.get(model)
    new = _manifest(study)
    changes = [_difference(old.get(key, {}), new[key], (key,)) for key in ("seed", "outcomes")] + [
        _difference(_as_today(saved, now), _saved(now), (name,)) if now else f"`{name}` is gone"
        for name, (saved, now) in pairs.items()
    ]
    return next(filter(None, changes), None) if fitted else None


def _difference(old: Any, new: Any, path: tuple[str, ...] = ()) -> str | None:
    if isinstance(old, dict) and isinstance(new, dict):
        changes = (_difference(old.get(key), new.get(key), (*path, key)) for key in old | new)
        return next(filter(None, changes), None)
    if old == new:
        return None
    name = ".".join(path)
    if path[-1] in ("source", "data"):
        return f"the {path[-1]} of `{'.'.join(path[:-1])}` changed"
    if old is None or new is None:
        return f"`{name}` is {'new' if old is None else 'gone'}"
    return f"`{name}` was {str(old)[:200]} and is now {str(new)[:200]}"


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
