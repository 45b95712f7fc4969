import pytest
from hypothesis import settings

from tests.support import write_case

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """No test sees the user's own data."""
    folder = tmp_path_factory.mktemp("test") / "home"
    monkeypatch.setenv("TUMORBOARD_HOME", str(folder))
    monkeypatch.delenv("TUMORBOARD_DATABASE_URL", raising=False)
    return folder


@pytest.fixture
def case_folder(tmp_path):
    return write_case(tmp_path / "patient-1")
