"""What sbatch is asked for, and the environment in which it runs.

sbatch lets an ``SBATCH_*`` variable override the job script. lsgc changes that order: what the
user asked for comes first, then the site's variables, and last lsgc's defaults.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from lsgc_cli.experiment.resources import MEMORY_OPTIONS, OWN_OPTIONS, Slurm

_MEMORY_VARIABLES = {"SBATCH_MEM_PER_NODE", "SBATCH_MEM_PER_CPU", "SBATCH_MEM_PER_GPU"}
_IRREGULAR_VARIABLES = {
    "array": {"SBATCH_ARRAY_INX"},
    "bb": {"SBATCH_BURST_BUFFER"},
    "cpu-freq": {"SBATCH_CPU_FREQ_REQ"},
    "cpus-per-task": {"SBATCH_CPUS_PER_TASK", "SBATCH_CPUS_PER_GPU"},
    "hint": {"SBATCH_HINT", "SLURM_HINT"},
    "switches": {"SBATCH_REQ_SWITCH", "SBATCH_WAIT4SWITCH"},
    "time": {"SBATCH_TIMELIMIT"},
} | dict.fromkeys(MEMORY_OPTIONS, _MEMORY_VARIABLES)
"""The variables that override each of these options, according to sbatch(1).

Any other option has at most the variable that is named after it, such as SBATCH_PARTITION.
"""
_ALLOCATION_PREFIXES = ("SLURM_", "SLURMD_", "SRUN_", "SUBMITIT_")
"""The prefixes of the variables that a job inherits when it is submitted from inside another."""
_SITE_SETTINGS = {"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT", "SLURM_HINT"}
"""Variables with those prefixes that describe the cluster, and not one allocation."""


def options(resources: Slurm) -> dict[str, str]:
    """Return the job script's options. The value "true" stands for a bare flag."""
    asked = resources.explicit_options()
    # A default is left out if the user or a site's variable decides the same resource.
    taken = _variables(*asked) | os.environ.keys()
    defaults = {"time": str(resources.time), "mem": resources.memory}
    chosen = {name: value for name, value in defaults.items() if not _variables(name) & taken}
    chosen |= {"cpus-per-task": str(resources.cpus)} | asked
    return {name: value for name, value in chosen.items() if value != "false"}


def describe(resources: Slurm) -> str:
    """Return the script's options, and the site's variables that add to them, as one line."""
    words = [f"--{name}={value}" for name, value in options(resources).items()]
    hidden = _variables_to_hide(resources)
    site = [name for name in os.environ if name.startswith("SBATCH_") and name not in hidden]
    words += [f"{name}={os.environ[name]}" for name in sorted(site)]
    return " ".join(word.removesuffix("=true") for word in words)


@contextmanager
def environment(resources: Slurm) -> Iterator[None]:
    """Remove from the environment, during the block, the variables that sbatch must not see.

    This changes `os.environ`, because submitit takes no environment for sbatch.
    """
    hidden = {name: os.environ.pop(name) for name in _variables_to_hide(resources)}
    try:
        yield
    finally:
        os.environ.update(hidden)


def _variables_to_hide(resources: Slurm) -> set[str]:
    """Return the set variables that would override the script, or describe an enclosing job."""
    overriding = _variables(*resources.explicit_options(), *OWN_OPTIONS, "cpus-per-task")
    inherited = {name for name in os.environ if name.startswith(_ALLOCATION_PREFIXES)}
    return (overriding & os.environ.keys()) | (inherited - _SITE_SETTINGS)


def _variables(*names: str) -> set[str]:
    """Return the names of the environment variables that override these options."""
    variables: set[str] = set()
    for name in names:
        regular = "SBATCH_" + name.upper().replace("-", "_")
        variables |= _IRREGULAR_VARIABLES.get(name, {regular})
    return variables
