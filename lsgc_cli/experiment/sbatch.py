"""What sbatch is asked for, and the environment in which it runs.

sbatch lets an ``SBATCH_*`` variable override the job script. Here what the user asked for comes
first, then a site's variables, and last our defaults.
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
"""From sbatch(1). Any other option has at most the variable that is named after it."""
_ALLOCATION_PREFIXES = ("SLURM_", "SLURMD_", "SRUN_", "SUBMITIT_")
_SITE_SETTINGS = {"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT", "SLURM_HINT"}
"""Variables with those prefixes that describe the cluster, and not one allocation."""


def options(resources: Slurm) -> dict[str, str]:
    """The job script's options. The value "true" stands for a bare flag."""
    asked = resources.asked()
    taken = _variables(*asked) | os.environ.keys()
    defaults = {"time": str(resources.time), "mem": resources.memory}
    chosen = {name: value for name, value in defaults.items() if not _variables(name) & taken}
    chosen |= {"cpus-per-task": str(resources.cpus)} | asked
    return {name: value for name, value in chosen.items() if value != "false"}


def describe(resources: Slurm) -> str:
    """The script's options, and the site's variables that add to them."""
    words = [f"--{name}={value}" for name, value in options(resources).items()]
    hidden = _hidden(resources)
    site = [name for name in os.environ if name.startswith("SBATCH_") and name not in hidden]
    words += [f"{name}={os.environ[name]}" for name in sorted(site)]
    return " ".join(word.removesuffix("=true") for word in words)


@contextmanager
def environment(resources: Slurm) -> Iterator[None]:
    """Hide the variables that would override the script, or describe an allocation we are in.

    This changes `os.environ`, because submitit takes no environment for sbatch.
    """
    hidden = {name: os.environ.pop(name) for name in _hidden(resources)}
    try:
        yield
    finally:
        os.environ.update(hidden)


def _hidden(resources: Slurm) -> set[str]:
    overriding = _variables(*resources.asked(), *OWN_OPTIONS, "cpus-per-task")
    inherited = {name for name in os.environ if name.startswith(_ALLOCATION_PREFIXES)}
    return (overriding & os.environ.keys()) | (inherited - _SITE_SETTINGS)


def _variables(*names: str) -> set[str]:
    """The variables that override these options."""
    return {
        variable
        for name in names
        for variable in _IRREGULAR_VARIABLES.get(name, {f"SBATCH_{name.upper().replace('-', '_')}"})
    }
