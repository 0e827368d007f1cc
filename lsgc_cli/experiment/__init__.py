"""Configs, the plan of work, the store, and local and SLURM execution."""
