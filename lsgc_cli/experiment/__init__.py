"""Running an experiment: from a config, through a plan and a store, to the result files.

A config is planned as *units* of work. Workers compute the units that the *store* lacks, and the
result files are then rebuilt from the store.

Reading a config
    `config` validates it. `overrides` applies ``--set``, and `vary` expands it into several
    experiments, which `family` lists on disk. `published` and `resources` define its `published`
    and `slurm` sections. `starter` writes configs for ``lsgc init``.
Planning
    `units` defines the unit and how units are shared out. `plan` lists a config's units.
    `experiment` joins a plan to its store, and is the place to start reading.
Computing
    `batch` is what a worker runs. `running` and `local` drive the workers on this machine,
    `workers` starts them, and `lifeline` sets each one up. `slurm` and `sbatch` queue the work on
    a cluster, and `status` tells how far it has come.
Storing
    `store` keeps the finished units, and `migration` reads those of earlier releases. `gathering`
    reads a plan's runs from the store, and `collect` writes them as result files, with the help of
    `predictions`, `queries` and `provenance`.
"""
