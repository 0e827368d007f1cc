"""The exception for a user's mistake, and helpers that word error messages."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

_FAILED_ALLOCATION = re.compile(
    r"alloc\w* fail|(out of|enough|allocate) memory|bad_alloc|nnz of the result is too large"
    r"|can't start new thread",
    re.IGNORECASE,
)
"""Matches the RuntimeErrors by which scipy, PyTorch and Python's threads report a lack of memory.

Examples are "std::bad_alloc" and "can't allocate memory".
"""
_MAX_CHOICES_SHOWN = 20
"""The most valid names that a message lists, so that it stays readable."""


class InputError(ValueError):
    """The user's input is at fault.

    The message names the cause and the remedy. A command prints it and exits with status 2.
    """


def is_out_of_memory(error: BaseException) -> bool:
    """Return whether the error reports a lack of memory, as opposed to a bug."""
    if isinstance(error, RuntimeError):
        return bool(_FAILED_ALLOCATION.search(str(error)))
    return isinstance(error, MemoryError)


def cause_of(error: BaseException) -> str:
    """Return a few words on what went wrong, for use in a message."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if is_out_of_memory(error):
        return "out of memory"
    return str(error) or type(error).__name__


def first_few(names: Sequence[str], most: int) -> str:
    """Join the first `most` names with commas, and add an ellipsis if any are left out."""
    return ", ".join(names[:most]) + (", …" if len(names) > most else "")


def unknown_name_error(kind: str, name: object, choices: Iterable[str]) -> InputError:
    """Return the error for a name that is not among `choices`.

    The message suggests the closest choice if one is close, and otherwise lists the choices. `kind`
    is the noun for what was named, such as "method".
    """
    choices = list(choices)
    by_folded_case = {choice.casefold(): choice for choice in choices}
    closest = get_close_matches(str(name).casefold(), by_folded_case, n=1)
    if closest:
        remedy = f"did you mean {by_folded_case[closest[0]]!r}?"
    else:
        remedy = "choose from " + ", ".join(choices[:_MAX_CHOICES_SHOWN])
        if len(choices) > _MAX_CHOICES_SHOWN:
            remedy += ", ..."
    return InputError(f"unknown {kind} {name!r}; {remedy}")
