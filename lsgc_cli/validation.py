"""The pydantic base class and value types from which every section of a config is built.

The column types of a user's table are another matter: see `lsgc_cli.columns.schema`.
"""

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

from lsgc_cli.errors import InputError, unknown_name_error

T = TypeVar("T")


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _sorted_unique(values: list[Any]) -> list[Any]:
    """Return the distinct values in rising order, with None last."""
    return sorted(set(values), key=lambda value: (value is None, value))


Count = Annotated[int, Field(strict=True, ge=1, le=10**9)]
"""A whole number from 1 to a billion."""
Natural = Annotated[int, Field(strict=True, ge=0, le=1000)]
"""A whole number from 0 to 1000."""
NonNegative = Annotated[float, Field(strict=True, ge=0, allow_inf_nan=False)]
Positive = Annotated[float, Field(strict=True, gt=0, allow_inf_nan=False)]
Share = Annotated[float, Field(strict=True, gt=0, lt=1)]
"""A fraction strictly between 0 and 1."""
OneOrMore = Annotated[list[T], BeforeValidator(_as_list)]
"""A list, for which a config may also give a single value."""
Grid = Annotated[OneOrMore[T], Field(min_length=1, max_length=1000), AfterValidator(_sorted_unique)]
"""A hyperparameter's values: one, or a list. They are sorted, so their order decides nothing."""


class Section(BaseModel):
    """An immutable section of a config, which refuses keys that it does not know."""

    model_config = ConfigDict(frozen=True, validate_default=True)

    @classmethod
    def config_keys(cls) -> list[str]:
        """Return the section's keys as a config spells them."""
        return [field.alias or name for name, field in cls.model_fields.items()]

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        if isinstance(values, dict):
            for key in values:
                if key not in cls.config_keys():
                    raise unknown_name_error("key", key, cls.config_keys())
        return values


def validate(kind: type[T], value: Any, name: str = "") -> T:
    """Convert a plain value, as read from YAML, to the type `kind`.

    If the value is invalid, raise an InputError of one line that gives the first fault and its
    dotted key. `name` is the key of the value itself, with which that dotted key starts.
    """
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
    """Return `values` with the section's text fields exactly as the user wrote them.

    YAML reads a name such as 010 as the number 10. `typed` is the same tree as `values`, but with
    every scalar left as text. Each field that can hold only text or paths is taken from there.
    """
    if not isinstance(values, dict):
        return values
    values = dict(values)
    for key, field in section.model_fields.items():
        if key not in values:
            continue
        kinds = _leaf_types(field.annotation)
        # The word "null" is a name only where the field cannot be None. An empty value never is.
        if values[key] is None and (NoneType in kinds or not typed[key]):
            continue
        if kinds <= {str, Path, NoneType}:
            values[key] = typed[key]
        elif isinstance(field.annotation, type) and issubclass(field.annotation, Section):
            values[key] = with_typed_text(field.annotation, values[key], typed[key])
    return values


def _leaf_types(kind: Any) -> set[Any]:
    """Return the innermost types of an annotation: {str, NoneType} for `list[str] | None`."""
    inner = get_args(kind)[:1] if get_origin(kind) is Annotated else get_args(kind)
    return set().union(*map(_leaf_types, inner)) if inner else {kind}
