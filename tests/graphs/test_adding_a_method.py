"""Follows docs/supervoxels.md."""

import csv
import re
import subprocess
import sys

import pytest

from tests.support import ROOT, phantom, write_case

# The line goes in before anything reads the registry, as it would if it were in the file.
PROGRAM = """
import sys
from engine.graphs import algorithms, methods
algorithms.__path__.append({folder!r})
methods.METHODS.update({{{line}}})

from engine.reporting.supervoxels import figures, tables
by_method = {{name: [dict.fromkeys(tables.MEASURES, 1.0)] for name in methods.METHODS}}
traces = figures.quality_against_time(by_method, "homogeneity")["data"]
assert len({{trace["marker"]["color"] for trace in traces}}) == 7
assert tables.method_rows(by_method, tables.OF_PAPER)[-1]["Homogeneity"] == "1.000"

from engine.cli.main import main
main()
"""


@pytest.mark.slow
def test_one_file_and_one_line_give_a_seventh_method(tmp_path):
    module, line = re.findall(r"```python\n(.*?)```", (ROOT / "docs/supervoxels.md").read_text(), re.DOTALL)
    (tmp_path / "cubes.py").write_text(module)
    case = write_case(tmp_path / "case", phantom(spacing_mm=4.0))
    program = PROGRAM.format(folder=str(tmp_path), line=line)
    command = [sys.executable, "-c", program, "supervoxels", case, "--method", "cubes", "--count", "2000"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, check=False)
    assert done.returncode == 0, done.stderr
    [row] = csv.DictReader(done.stdout.splitlines())
    assert row["method"] == "cubes"
    assert int(row["count"]) == pytest.approx(2000, rel=0.3)
