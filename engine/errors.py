"""The error that users are shown."""

from collections.abc import Iterable


class InputError(Exception):
    """Something that the user can put right. The message says what was found and what to do."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    choices = ", ".join(known)
    advice = f"Choose from: {choices}." if choices else "There are none yet."
    return InputError(f"There is no {kind} named '{name}'. {advice}")
