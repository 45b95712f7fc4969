"""A server that a module's tests share, with a home that they may fill."""

from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from benchmarks.support.browser import dashboard


@contextmanager
def home_with_server(home, fill=lambda: None):
    """`fill` comes first, since the server gives the next ids to the shipped results' cases."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TUMORBOARD_HOME", str(home))
        patch.setenv("TUMORBOARD_WARM_UP", "0")
        patch.setenv("TUMORBOARD_PROCESSES", "0")
        fill()
        with dashboard(home) as (address, _):
            yield SimpleNamespace(address=address, home=home)
