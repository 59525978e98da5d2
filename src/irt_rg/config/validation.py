"""Validation errors in the user's terms: the setting, the rule, the value and the near key."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeAliasType, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from irt_rg.errors import InputError
from irt_rg.text import fold, listing, quoted, suggestion

MAX_SHOWN = 8


def validate[T: BaseModel](cls: type[T], mapping: Mapping[str, Any], source: object = "config") -> T:
    """`mapping` as the settings `cls`, or an InputError that starts with `source`."""
    given: Any = dict(mapping)
    while True:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            faults = error.errors()
        respelled = given
        for fault in faults:
            respelled = _respelled(cls, respelled, fault)
        if respelled == given:
            break
        given = respelled
    lines = list(dict.fromkeys(_describe(cls, given, fault) for fault in _telling(given, faults)))
    raise InputError("\n".join(f"{source}: {line}" for line in lines[:MAX_SHOWN]))


def _path(given: Any, fault: ErrorDetails) -> tuple:
    """Where the fault is among the user's keys, without pydantic's labels for the branches of a union."""
    path = []
    for step in fault["loc"]:
        inner = dict(enumerate(given)) if isinstance(given, list | tuple) else given
        if isinstance(inner, Mapping) and step in inner:
            given = inner[step]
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


def _respelled(cls: type[BaseModel], given: Any, fault: ErrorDetails) -> Any:
    """`given` with a key or a choice that differs only in letter case put right."""
    path = _path(given, fault)
    if not path:
        return given
    if fault["type"] == "literal_error" and isinstance(fault["input"], str):
        if (choice := fold(fault["input"])) in _choices(fault):
            return _replaced(given, path, path[-1], choice)
    elif fault["type"] == "extra_forbidden" and (key := fold(str(path[-1]))) in _keys(cls, path[:-1]):
        return _replaced(given, path, key, fault["input"])
    return given


def _replaced(given: Any, path: tuple, key: Any, value: Any) -> Any:
    step, rest = path[0], path[1:]
    if isinstance(given, list | tuple):
        changed = _replaced(given[step], rest, key, value) if rest else value
        return [*given[:step], changed, *given[step + 1 :]]
    if not isinstance(given, Mapping) or step not in given:
        return given
    if rest:
        return {**given, step: _replaced(given[step], rest, key, value)}
    if key != step and key in given:
        return given
    return {name: inner for name, inner in given.items() if name != step} | {key: value}


def _groups(annotation: Any) -> Iterator[type[BaseModel]]:
    """The groups of settings that a type holds."""
    if isinstance(annotation, TypeAliasType):
        annotation = annotation.__value__
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _groups(argument)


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
            groups = list(_groups(keys[step]))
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
