"""Settings as users type them."""

import json
from collections.abc import Iterable
from typing import Any

from engine.errors import InputError


def parse_changes(lines: Iterable[str]) -> dict[str, Any]:
    """From 'KEY=VALUE'. A value is JSON, such as 0.5 or [8, 16], or else a word."""
    changes = {}
    for line in lines:
        if not line.strip():
            continue
        if "=" not in line:
            raise InputError(f"The setting '{line}' has no value. Write it as NAME=VALUE.")
        key, text = line.split("=", 1)
        changes[key.strip()] = _value_of(text.strip())
    return changes


def _value_of(text: str) -> Any:
    if text.lower() == "none":
        return None
    try:
        return json.loads(text)
    except ValueError:
        return text
