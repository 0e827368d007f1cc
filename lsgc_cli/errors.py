"""The error for a user's mistake, and telling a lack of memory from a bug."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

_FAILED_ALLOCATION = re.compile(
    r"alloc\w* fail|(out of|enough|allocate) memory|bad_alloc|nnz of the result is too large"
    r"|can't start new thread",
    re.IGNORECASE,
)
"""How scipy's compiled code, PyTorch and Python's threads word it, in a RuntimeError."""


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy; the CLI prints it and exits 2."""


def is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, RuntimeError):
        return bool(_FAILED_ALLOCATION.search(str(error)))
    return isinstance(error, MemoryError)


def cause_of(error: BaseException) -> str:
    """What went wrong, in a few words."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return "out of memory" if is_out_of_memory(error) else str(error) or type(error).__name__


def first_few(names: Sequence[str], most: int) -> str:
    """A list for a message, which ends in an ellipsis if there are more than so many."""
    return ", ".join(names[:most]) + (", …" if len(names) > most else "")


def unknown(kind: str, name: object, choices: Iterable[str]) -> InputError:
    """The error for a name that is not among `choices`, with the nearest one if any is near."""
    choices = list(choices)
    folded = {choice.casefold(): choice for choice in choices}
    near = get_close_matches(str(name).casefold(), folded, n=1)
    listed = ", ".join(choices[:20]) + (", ..." if len(choices) > 20 else "")
    remedy = f"did you mean {folded[near[0]]!r}?" if near else f"choose from {listed}"
    return InputError(f"unknown {kind} {name!r}; {remedy}")
