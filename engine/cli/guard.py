"""Refuses, before any work, a command whose outputs would replace something that is not ours."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, get_type_hints

from typer.models import OptionInfo


def guarded(command: Callable[..., None]) -> Callable[..., None]:
    """An option that names a file is an output, unless it must exist. Every other path is an input."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        hints = get_type_hints(command, include_extras=True)
        inputs: list[Path] = []
        outputs: list[Path] = []
        for name, given in arguments.items():
            values = given if isinstance(given, list) else [given]
            paths = [value for value in values if isinstance(value, Path)]
            if _is_output(hints[name]):
                outputs += paths
            else:
                inputs += paths
        if outputs:
            from engine.workflows.home.outputs import require_replaceable

            require_replaceable(outputs, inputs)
        command(**arguments)

    return run


def _is_output(hint: Any) -> bool:
    options = [info for info in getattr(hint, "__metadata__", ()) if isinstance(info, OptionInfo)]
    return any(not option.dir_okay and not option.exists for option in options)
