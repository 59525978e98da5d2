"""The base of every group of settings, and their names and codes: text, whatever type YAML gave them."""

from collections.abc import Callable, Iterator
from numbers import Real
from os import PathLike, fspath
from typing import Annotated, Any, TypeAliasType, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from irt_rg.text import fold


class Settings(BaseModel):
    """Immutable settings that refuse unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="wrap")  # so that it comes before a subclass's own validators
    @classmethod
    def _in_any_letter_case(cls, given: Any, validate: Callable[[Any], Any]) -> Any:
        if not isinstance(given, dict):
            return validate(given)
        settings = {}
        for key, value in given.items():
            if (lower := fold(str(key))) in cls.model_fields and lower not in given:
                key = lower
            field = cls.model_fields.get(key)
            is_choice = field and isinstance(value, str) and fold(value) in type_parts(field.annotation)
            settings[key] = fold(value) if is_choice else value
        return validate(settings)


def type_parts(annotation: Any) -> Iterator[Any]:
    """A type, and all the types and literal choices within it."""
    yield annotation
    for part in [annotation.__value__] if isinstance(annotation, TypeAliasType) else get_args(annotation):
        yield from type_parts(part)


def as_text(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Real):
        return str(value)
    if isinstance(value, PathLike):
        return fspath(value)
    return value.strip() if isinstance(value, str) else value


def as_list(value: Any) -> Any:
    if value is None:
        return ()
    return (value,) if isinstance(value, str | Real) else value


Text = Annotated[str, BeforeValidator(as_text)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(as_list)]
