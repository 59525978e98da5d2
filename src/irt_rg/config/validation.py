"""Validation errors in the user's terms: the setting, the rule, the value and the near key."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from irt_rg.config.base import type_parts
from irt_rg.errors import InputError
from irt_rg.text import fold, listing, quoted, suggestion

MAX_SHOWN = 8


def validate[T: BaseModel](cls: type[T], mapping: Mapping[str, Any], source: object = "config") -> T:
    """`mapping` as the settings `cls`, or an InputError that starts with `source`."""
    given = dict(mapping)
    try:
        return cls.model_validate(given)
    except ValidationError as error:
        faults = error.errors()
    lines = list(dict.fromkeys(_describe(cls, given, fault) for fault in _telling(given, faults)))
    raise InputError("\n".join(f"{source}: {line}" for line in lines[:MAX_SHOWN]))


def _path(given: Any, fault: ErrorDetails) -> tuple:
    """Where the fault is among the user's keys, without pydantic's labels for the branches of a union."""
    path = []
    for step in fault["loc"]:
        inner = dict(enumerate(given)) if isinstance(given, list | tuple) else given
        if isinstance(inner, Mapping) and (keys := [key for key in inner if step in (key, fold(str(key)))]):
            given = inner[keys[0]]
        elif not (fault["type"] in ("missing", "extra_forbidden") and step is fault["loc"][-1]):
            continue
        path.append(step)
    return tuple(path)


def _telling(given: Any, faults: list[ErrorDetails]) -> Iterator[ErrorDetails]:
    """Of the faults that the branches of a union report, those of the branch that got furthest."""
    paths = [_path(given, fault) for fault in faults]
    for position, (fault, path) in enumerate(zip(faults[:200], paths, strict=False)):
        deeper = any(len(other) > len(path) and other[: len(path)] == path for other in paths)
        if not deeper and (path not in paths[:position] or fault["type"] == "extra_forbidden"):
            yield fault


def _choices(fault: ErrorDetails) -> list[str]:
    return re.findall(r"'([^']*)'", str(fault.get("ctx", {}).get("expected", "")))


def _keys(cls: type[BaseModel], path: tuple) -> dict[str, Any]:
    """The keys that may stand at `path`, with their types."""
    groups = [cls]
    for step in (*path, None):
        keys = {
            field.alias or name: field.annotation
            for group in groups
            for name, field in group.model_fields.items()
        }
        if step in keys:  # otherwise it is a position in a list, or a name of the user's choosing
            groups = [part for part in type_parts(keys[step]) if hasattr(part, "model_fields")]
    return keys


def _unknown_key(cls: type[BaseModel], path: tuple) -> str:
    key, known = str(path[-1]), _keys(cls, path[:-1])
    if fold(key) in known:
        return f"It repeats `{fold(key)}`: keep one."
    if homes := [section for section in cls.model_fields if key in _keys(cls, (section,)).keys() - known]:
        belongs = "at the top level" if key in cls.model_fields else f"under `{homes[0]}:`"
        return f"It belongs {belongs}.{suggestion(key, known)}"
    return suggestion(key, known).strip() or f"The keys here are {listing(known, 30)}."


def _describe(cls: type[BaseModel], given: Any, fault: ErrorDetails) -> str:
    path, kind, value = _path(given, fault), fault["type"], fault["input"]
    name = "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in path).lstrip(".")
    if kind in ("extra_forbidden", "invalid_key"):
        return f"unknown key `{name}`. {_unknown_key(cls, path)}"
    if kind == "missing":
        return f"`{name}` is required."
    if kind == "value_error":
        return f"{f'`{name}`: ' if name else ''}{fault['msg'].removeprefix('Value error, ')}."
    shown = "empty" if value is None else quoted(value)
    if kind in ("model_type", "dict_type"):
        keys = listing(_keys(cls, path)) if kind == "model_type" else "names"
        return f"`{name}` takes `key: value` pairs ({keys}), not {shown}."
    rule = fault["msg"].replace("Input should", "should").replace("tuple", "list").split(", unable to")[0]
    near = suggestion(str(value), _choices(fault)) if kind == "literal_error" else ""
    return f"`{name}` {rule[0].lower()}{rule[1:]}, not {shown}.{near}"
