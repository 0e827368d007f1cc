"""The `slurm` section of a config."""

import math
import re
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from lsgc_cli.errors import InputError
from lsgc_cli.validation import Count, OneOrMore, Positive, Section

SlurmName = Annotated[str, Field(pattern=r"^[\w.,:@+-]+$", coerce_numbers_to_str=True)]
"""The name of a partition, account or QOS. It has no spaces or shell syntax."""
MEMORY_OPTIONS = frozenset({"mem", "mem-per-cpu", "mem-per-gpu"})
"""The sbatch options that ask for memory. sbatch accepts only one of them at a time."""
OWN_OPTIONS = frozenset(
    {"job-name", "array", "output", "error", "open-mode", "signal", "requeue", "no-requeue"}
    | {"wait", "wrap", "parsable", "quiet", "test-only"}
)
"""The sbatch options that lsgc sets or leaves unset, so as to find, log and requeue its tasks."""
_KEY_OF_OPTION = {
    "partition": "partition",
    "account": "account",
    "qos": "qos",
    "time": "time",
    "cpus-per-task": "cpus",
}
"""The sbatch options that have a config key of their own, with that key."""
_TIME = re.compile(r"(?:(\d+)-)?(\d+):([0-5]\d):([0-5]\d)")
"""Matches HH:MM:SS or DAYS-HH:MM:SS, such as 4:00:00 or 1-12:00:00."""


class Slurm(Section):
    """The resources that each array task asks for. docs/cluster.md describes the keys."""

    partition: SlurmName | None = None
    account: SlurmName | None = None
    qos: SlurmName | None = None
    time: Annotated[int, Field(strict=True, ge=5)] = 120
    """The time limit in minutes. A task is told to requeue 90 seconds before it."""
    mem_gb: Positive = 4.0
    cpus: Count = 1
    max_tasks: Count = 100
    setup: OneOrMore[str] = Field(default_factory=list)
    options: dict[str, str] = Field(default_factory=dict)
    """Further sbatch options, by long name. "true" gives a bare flag; "false" leaves it out."""

    def explicit_options(self) -> dict[str, str]:
        """Return the sbatch options that the user set, without those left to a default."""
        chosen = {}
        for option, key in _KEY_OF_OPTION.items():
            if key in self.model_fields_set and getattr(self, key) is not None:
                chosen[option] = str(getattr(self, key))
        if "mem_gb" in self.model_fields_set:
            chosen["mem"] = self.memory
        return chosen | self.options

    @property
    def memory(self) -> str:
        """`mem_gb` as a value for sbatch's --mem."""
        return f"{max(1, round(self.mem_gb * 1024))}MB"

    @field_validator("time", mode="before")
    @classmethod
    def _to_minutes(cls, time: Any) -> Any:
        """Convert HH:MM:SS or DAYS-HH:MM:SS to minutes, rounding up."""
        if not isinstance(time, str):
            return time
        match = _TIME.fullmatch(time)
        if not match:
            raise InputError("write minutes, HH:MM:SS or DAYS-HH:MM:SS")
        days, hours, minutes, seconds = (int(part or 0) for part in match.groups())
        return (days * 24 + hours) * 60 + minutes + math.ceil(seconds / 60)

    @field_validator("options", mode="before")
    @classmethod
    def _check_options(cls, options: Any) -> Any:
        if not isinstance(options, dict):
            raise InputError("write names and values, as in {constraint: avx2, exclusive: true}")
        return {_option_name(name): _option_value(name, value) for name, value in options.items()}

    @model_validator(mode="after")
    def _asks_for_memory_once(self) -> Self:
        ways = sorted(name for name in MEMORY_OPTIONS if self.options.get(name, "false") != "false")
        if "mem_gb" in self.model_fields_set:
            ways.append("mem_gb")
        if len(ways) > 1:
            raise InputError(f"{' and '.join(ways)} each set the memory; keep one")
        return self


def _option_name(typed: str) -> str:
    """Return an option's name as sbatch spells it. Raise an error if `options` may not set it."""
    name = typed.removeprefix("--").replace("_", "-")
    if not re.fullmatch(r"[a-z][a-z0-9-]+", name):
        raise InputError(f"{typed!r:.40} is not the long name of an sbatch option")
    if name in _KEY_OF_OPTION:
        raise InputError(f"{name} has a key of its own: set slurm.{_KEY_OF_OPTION[name]}")
    if name == "clusters":
        raise InputError("set SLURM_CLUSTERS in place of clusters, so that squeue looks there too")
    if name in OWN_OPTIONS:
        raise InputError(f"lsgc decides {name} itself, to keep track of its tasks")
    return name


def _option_value(name: str, value: Any) -> str:
    """Return an option's value as one line of text, with true and false in lower case."""
    text = str(value)
    if not isinstance(value, str | int | float) or not text.isprintable():
        raise InputError(f"give {name} one line of text, in quotes if it has brackets, or true")
    return text.lower() if text.lower() in ("true", "false") else text
