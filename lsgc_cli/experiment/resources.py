"""The `slurm` section of a config."""

import re
from typing import Annotated, Any

from pydantic import Field, field_validator

from lsgc_cli.errors import InputError
from lsgc_cli.schema import Count, OneOrMore, Positive, Section

SlurmName = Annotated[str, Field(pattern=r"^[\w.,:@+-]+$", coerce_numbers_to_str=True)]
_TIME = re.compile(r"(?:(\d+)-)?(\d+):([0-5]\d):([0-5]\d)")


class Slurm(Section):
    partition: SlurmName | None = None
    account: SlurmName | None = None
    qos: SlurmName | None = None
    time: Annotated[int, Field(strict=True, ge=5)] = 120
    """In minutes. A task is told to requeue 90 seconds before its limit."""
    mem_gb: Positive = 4.0
    cpus: Count = 1
    max_tasks: Count = 100
    setup: OneOrMore[str] = Field(default_factory=list)

    @field_validator("time", mode="before")
    @classmethod
    def _to_minutes(cls, time: Any) -> Any:
        if not isinstance(time, str):
            return time
        if not (match := _TIME.fullmatch(time)):
            raise InputError("write minutes, HH:MM:SS or DAYS-HH:MM:SS")
        days, hours, minutes, seconds = (int(part or 0) for part in match.groups())
        return (days * 24 + hours) * 60 + minutes + (seconds > 0)
