"""Output folders that appear whole or not at all, and never cost the user a file."""

import errno
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile

from filelock import FileLock, Timeout

from irt_rg.errors import InputError
from irt_rg.files import writing

MANIFEST = ".irt-rg.json"  # the kind of result in a folder, and which of its files are ours


@contextmanager
def staged_folder(
    out: Path | str, overwrite: bool = False, *, kind: str = "results", inputs: Iterable[Path | str] = ()
) -> Iterator[Path]:
    """A scratch folder that becomes `out` when the block ends without an error.

    Enter it before the long work: it fails at once if `out` is taken, in use or cannot be written.
    `overwrite` replaces only an earlier result of the same `kind` that holds none of the run's `inputs`.
    Files that the user added to that result stay, and a report made from it goes.
    """
    target, inputs = Path(out).resolve(), tuple(inputs)
    if Path.cwd().is_relative_to(target) or os.path.ismount(target):
        raise InputError(
            f"--out {out} is a folder that is in use. Name a new one, such as {Path(out) / kind}."
        )
    scratch, displaced = (sibling(target, suffix) for suffix in ("partial", "replaced"))
    with locked(target):
        try:
            _recover(target, scratch, displaced)
            _check_replaceable(target, overwrite, kind, inputs)
            scratch.mkdir()
        except OSError as error:
            raise _unwritable(target, error) from error
        try:
            with writing(out):
                yield scratch
                _write_manifest(scratch, kind)
                _check_replaceable(target, overwrite, kind, inputs)
                _publish(scratch, target, displaced)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """Hold `out` against other runs. The system frees the lock when its process dies."""
    target = out.resolve()
    lock = FileLock(sibling(target, "lock"), timeout=0)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=target.parent).close()  # filelock takes some failures for another run's lock
        lock.acquire()
    except Timeout:
        raise InputError(f"another run is writing {out}. Wait for it, or choose another --out.") from None
    except OSError as error:
        raise _unwritable(target, error) from error
    try:
        yield
    finally:
        with suppress(OSError):  # safe while it is held: filelock tries again if it locks a deleted file
            sibling(target, "lock").unlink()
        lock.release()


def sibling(out: Path, suffix: str) -> Path:
    """A hidden working path beside `out`, and so on its file system."""
    return out.with_name(f".{out.name}.{suffix}")


def _unwritable(target: Path, error: OSError) -> InputError:
    place = next(parent for parent in target.parents if os.path.lexists(parent))
    reason = error.strerror
    if not place.is_dir():
        reason = f"{place} is not a folder"
    elif error.errno in (errno.ENOENT, errno.EACCES, errno.EPERM, errno.EROFS):
        reason = f"{place} does not allow new files"
    return InputError(f"cannot write {target}: {reason}. Choose another --out.")


def _recover(target: Path, scratch: Path, displaced: Path) -> None:
    """Undo what a killed run left."""
    if displaced.exists() and not target.exists():
        displaced.rename(target)
    for leftover in (scratch, displaced):
        if leftover.exists():
            shutil.rmtree(leftover)


def _check_replaceable(target: Path, overwrite: bool, kind: str, inputs: Iterable[Path | str]) -> None:
    if not target.exists():
        return
    if not target.is_dir():
        raise InputError(f"{target} is a file. Give --out the name of a folder.")
    if not os.access(target, os.W_OK):
        raise InputError(f"cannot write {target}: it is read-only. Choose another --out.")
    if not any(target.iterdir()):
        return
    if _manifest(target).get("kind") != kind:
        raise InputError(
            f"{target} already holds files, and they are not an earlier output of this command, so even "
            "--overwrite leaves them alone. Choose a new or empty folder with --out."
        )
    for path in inputs:
        if Path(path).resolve().is_relative_to(target):
            raise InputError(f"{target} holds {path}, an input of this run. Choose another --out.")
    if not overwrite:
        raise InputError(f"{target} already holds results. Add --overwrite to replace them, or change --out.")


def _manifest(folder: Path) -> dict:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError):
        return {}
    return manifest if isinstance(manifest, dict) else {}


def _files(folder: Path) -> list[Path]:
    """Files and links, relative to `folder`."""
    return sorted((root / name).relative_to(folder) for root, _, names in folder.walk() for name in names)


def _write_manifest(folder: Path, kind: str) -> None:
    files = [path.as_posix() for path in _files(folder)]
    (folder / MANIFEST).write_text(json.dumps({"kind": kind, "files": files}, indent=1), encoding="utf-8")


def _added_files(target: Path) -> set[Path]:
    """What the result in `target` did not write itself, less reports, which would describe the old one."""
    files = set(_files(target))
    for folder in {path.parent for path in files if path.name == MANIFEST}:
        manifest = _manifest(target / folder)
        if folder == Path() or manifest.get("kind") == "report":
            files -= {folder / name for name in [*manifest.get("files", ()), MANIFEST]}
    return files


def _publish(scratch: Path, target: Path, displaced: Path) -> None:
    if target.exists():
        for path in _added_files(target):
            copy = scratch / path
            while copy.exists():
                copy = copy.with_name(f"{copy.name}.old")
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(target / path, copy, follow_symlinks=False)
    try:
        if target.exists():
            target.rename(displaced)
        scratch.rename(target)
    finally:
        if displaced.exists() and not target.exists():
            displaced.rename(target)
    shutil.rmtree(displaced, ignore_errors=True)
