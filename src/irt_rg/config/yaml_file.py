"""YAML that keeps what was typed: `no`, `0007` and `1.10` are names and codes, not a boolean and numbers."""

import re
from pathlib import Path
from typing import Any

import yaml

from irt_rg.errors import InputError

MAX_BYTES = 2_000_000
MAX_VALUES = 1_000_000  # once aliases are expanded

_CORE = "tag:yaml.org,2002:"


class _Loader(yaml.SafeLoader):
    """Types a scalar only where its text can be had back. Settings that take numbers convert the rest."""

    def resolve(self, kind: type, value: Any, implicit: Any) -> str:
        tag: str = super().resolve(kind, value, implicit)
        if kind is not yaml.ScalarNode or tag in (_CORE + "null", _CORE + "merge"):
            return tag
        return tag if _keeps_its_text(value) else _CORE + "str"

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"the key `{key.value}` is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def read_yaml(path: str | Path) -> dict[str, Any]:
    """The settings in a YAML file, loaded safely."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot read this config ({error.strerror}).") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: a config holds at most {MAX_BYTES // 10**6} MB. Is this a data file?")
    try:
        settings = _load(content)
    except yaml.reader.ReaderError as error:
        where = f"near byte {error.position}"
        raise InputError(f"{path}: this is not UTF-8 text ({where}). Save the config as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        raise InputError(_syntax_message(path, error)) from None
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path}: this YAML cannot be read: {error}.") from None
    if not isinstance(settings, dict):
        raise InputError(f"{path}: a config is YAML with lines like `key: value`, and this file has none.")
    return settings


def dump_yaml(settings: dict[str, Any]) -> str:
    """Text that `read_yaml` turns back into `settings`."""
    return yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, default_flow_style=None, width=110)


def _keeps_its_text(text: str) -> bool:
    if re.fullmatch(r"true|false|0|-?[1-9][0-9]{0,17}", text):
        return True
    return bool(re.fullmatch(r"-?[0-9]+\.[0-9]+(e[-+][0-9]+)?", text)) and repr(float(text)) == text


def _load(content: bytes) -> Any:
    loader = _Loader(content)
    root = loader.get_single_node()
    waiting, count = [root], 0
    while waiting:
        node = waiting.pop()
        if isinstance(node, yaml.MappingNode):
            waiting += [value for _, value in node.value]
        elif isinstance(node, yaml.SequenceNode):
            waiting += node.value
        count += 1
        if count + len(waiting) > MAX_VALUES:
            raise ValueError(f"its aliases expand to more than {MAX_VALUES:,} values")
    return loader.construct_document(root) if root else None


def _syntax_message(path: str | Path, error: yaml.MarkedYAMLError) -> str:
    mark, problem = error.problem_mark or error.context_mark, error.problem or "not valid YAML"
    where = f", line {mark.line + 1}" if mark else ""
    if "given twice" in problem:
        advice = "Keep one."
    elif "'\\t'" in problem:
        advice = "YAML takes spaces, not tabs."
    elif "escape" in problem:
        advice = "Write a Windows path in single quotes, or with /."
    else:
        advice = (
            "Check the indentation and the plain space after `:`, and quote text that holds { } [ ] : or #."
        )
    return f"{path}{where}: {problem}. {advice}"
