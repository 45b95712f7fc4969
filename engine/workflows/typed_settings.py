"""Settings as users type them."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from engine.errors import InputError


def parse_changes(lines: Iterable[str]) -> dict[str, Any]:
    """From 'KEY=VALUE'. A value is JSON, such as 0.5 or [8, 16], or else a word."""
    changes: dict[str, Any] = {}
    for line in filter(str.strip, lines):
        key, equals, value = (part.strip() for part in line.partition("="))
        if not equals:
            raise InputError(f"The setting '{line}' has no value. Write it as NAME=VALUE.")
        changes[key] = None if value.lower() == "none" else value
        with suppress(ValueError):
            changes[key] = json.loads(value)
    return changes
