"""Refuses, before any work, a command whose outputs would replace something that is not ours."""

from pathlib import Path
from typing import Any

from typer.core import TyperCommand, TyperOption


class GuardedCommand(TyperCommand):
    """An option that names a file is an output, unless it is declared as one that must exist."""

    def invoke(self, ctx: Any) -> Any:
        inputs: list[Path] = []
        outputs: list[Path] = []
        for parameter in self.params:
            given = ctx.params.get(parameter.name)
            values = given if isinstance(given, list | tuple) else [given]
            paths = [Path(value) for value in values if isinstance(value, str | Path) and value]
            names_file = getattr(parameter.type, "dir_okay", True) is False
            must_exist = getattr(parameter.type, "exists", False)
            if isinstance(parameter, TyperOption) and names_file and not must_exist:
                outputs += paths
            elif hasattr(parameter.type, "dir_okay"):
                inputs += paths
        if outputs:
            from engine.workflows.home.outputs import require_replaceable

            require_replaceable(outputs, inputs)
        return super().invoke(ctx)
