"""Estimates with confidence intervals, from a random sample of checked guesses."""

from lsgc_cli.labelling.audit.intervals import audit

__all__ = ["audit"]
