"""The base and the value types of every section of a config."""

from pathlib import Path
from types import NoneType
from typing import Annotated, Any, TypeVar, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from lsgc_cli.errors import InputError, unknown

T = TypeVar("T")


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _in_order(values: list[Any]) -> list[Any]:
    return sorted(set(values), key=lambda value: (value is None, value))


Count = Annotated[int, Field(strict=True, ge=1, le=10**9)]
Natural = Annotated[int, Field(strict=True, ge=0, le=1000)]
NonNegative = Annotated[float, Field(strict=True, ge=0, allow_inf_nan=False)]
Positive = Annotated[float, Field(strict=True, gt=0, allow_inf_nan=False)]
Share = Annotated[float, Field(strict=True, gt=0, lt=1)]
OneOrMore = Annotated[list[T], BeforeValidator(_as_list)]
Grid = Annotated[OneOrMore[T], Field(min_length=1, max_length=1000), AfterValidator(_in_order)]
"""One value or a list, sorted, so that the order in which it was written decides nothing."""


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, validate_default=True)

    @classmethod
    def config_keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.config_keys():
                raise unknown("key", key, cls.config_keys())
        return values


def validate(kind: type[T], value: Any, name: str = "") -> T:
    """Convert a plain value, or name its first fault and that fault's key in one line."""
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        first = error.errors()[0]
    key = ".".join(part for part in (name, *first["loc"]) if part and isinstance(part, str))
    if first["type"] == "missing":
        raise InputError(f"the key {key!r} is required")
    if first["type"] == "value_error":
        reason = first["msg"].removeprefix("Value error, ")
    else:
        reason = "Input should be a mapping" if first["type"] == "model_type" else first["msg"]
        reason += f" (got {first['input']!r:.40})"
    raise InputError(f"{key}: {reason}" if key else reason)


def with_typed_text(section: type[Section], values: Any, typed: Any) -> Any:
    """Take each field that holds only text from `typed`, so that 010 does not become 10.

    `typed` is the tree of `values` with every scalar as the text that was written.
    """
    if not isinstance(values, dict):
        return values
    values = dict(values)
    for key, field in section.model_fields.items():
        kinds = _leaf_types(field.annotation)
        if key not in values or (values[key] is None and (NoneType in kinds or not typed[key])):
            continue
        if kinds <= {str, Path, NoneType}:
            values[key] = typed[key]
        elif isinstance(field.annotation, type) and issubclass(field.annotation, Section):
            values[key] = with_typed_text(field.annotation, values[key], typed[key])
    return values


def _leaf_types(kind: Any) -> set[Any]:
    inner = get_args(kind)[:1] if get_origin(kind) is Annotated else get_args(kind)
    return set().union(*map(_leaf_types, inner)) if inner else {kind}
