"""The base and the value types of every section of a config."""

from typing import Annotated, Any, TypeVar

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
