"""The error that users are shown."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(Exception):
    """Something that the user can put right. The message says what was found and what to do."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    choices = ", ".join(known)
    advice = f"Choose from: {choices}." if choices else "There are none yet."
    return InputError(f"There is no {kind} named '{name}'. {advice}")


def bad_setting(error: "ValidationError") -> InputError:
    first = error.errors()[0]
    setting = ".".join(map(str, first["loc"]))
    return InputError(f"The setting {setting} cannot be {first['input']!r}. {first['msg']}.")
