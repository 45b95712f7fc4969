import hashlib
import os
import sys

import pytest
from hypothesis import settings

from engine.cli.main import main
from tests.support import write_case

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """No test sees the user's own data."""
    folder = tmp_path_factory.mktemp("test") / "home"
    monkeypatch.setenv("TUMORBOARD_HOME", str(folder))
    for name in [name for name in os.environ if name.startswith("TUMORBOARD_")]:
        if name not in ("TUMORBOARD_HOME", "TUMORBOARD_BROWSER"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("TUMORBOARD_SCHEDULER", "")  # so that a command's --scheduler ends with its test
    monkeypatch.setenv("TUMORBOARD_WARM_UP", "0")
    monkeypatch.setenv("TUMORBOARD_PROCESSES", "0")  # each would import PyTorch anew
    return folder


@pytest.fixture
def case_folder(tmp_path):
    return write_case(tmp_path / "patient-1")


@pytest.fixture
def run(monkeypatch, capsys):
    """The `tumorboard` command, in this process."""

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["tumorboard", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        output = capsys.readouterr()
        assert ended.value.code == status, output.err
        return output

    return run


def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session", autouse=True)
def _each_head_is_extracted_once():
    """Brain extraction takes seconds, and many tests read the same few heads."""
    from engine.imaging.preprocessing import brain_extraction

    extract = brain_extraction._deepbet
    brains = {}

    def remembering(scan):
        key = (scan.data.shape, hashlib.sha256(scan.data.tobytes()).digest())
        if key not in brains:
            brains[key] = extract(scan)
        return brains[key].copy()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(brain_extraction, "_deepbet", remembering)
        yield
