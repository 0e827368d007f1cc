"""The names of the columns that lsgc adds to a table. None of them is ever a feature."""

import re

GUESS = "label_guess"
NEXT = "label_next"
SKIPPED = "label_skipped"
AUDIT = "label_audit"
LOW, HIGH = "label_low", "label_high"
GROUP = "label_group"
RESERVED = (GUESS, NEXT, SKIPPED, AUDIT, LOW, HIGH, GROUP)
CONFIDENCE = re.compile(r"confidence(_\d+)?")
"""A user's column may have such a name too; `record` tells which is whose."""


def is_own(name: str) -> bool:
    """Whether lsgc may have added a column of this name."""
    return name in RESERVED or bool(CONFIDENCE.fullmatch(name))
