import inspect
import re
import subprocess
import sys
from dataclasses import replace

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

import tumorboard as tb
from engine.classifiers.plans import Plan
from engine.classifiers.recipes import RECIPES
from tests.support import ROOT, phantom, reorient, write_case, write_table

pytestmark = pytest.mark.filterwarnings("ignore::tumorboard.InputWarning")


@pytest.fixture
def folder(tmp_path):
    return write_case(tmp_path / "patient", phantom(spacing_mm=4.0))


def test_importing_it_loads_nothing_heavy():
    script = "import sys, tumorboard; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()
    assert "tumorboard" in loaded
    assert not {"numpy", "pandas", "nibabel", "torch", "sqlalchemy"} & set(loaded)


def test_every_function_says_what_it_takes():
    functions = [getattr(tb, name) for name in tb.__all__ if name.islower()]
    assert len(functions) >= 9
    for function in functions:
        assert "Example:" in function.__doc__
        for parameter in inspect.signature(function).parameters:
            assert re.search(rf"\b{parameter}[,:]", function.__doc__), (function, parameter)


@pytest.mark.slow
def test_the_manuals_examples_run(folder, tmp_path, monkeypatch):
    monkeypatch.setitem(RECIPES, "grid", replace(RECIPES["grid"], plan=Plan(("all",), ("logistic",))))
    monkeypatch.chdir(tmp_path)
    for seed in range(2):
        write_case(tmp_path / f"patients/p{seed}", phantom(seed, 4.0))
    table = pd.read_csv(write_table(tmp_path / "features.csv")).rename(columns={"kind": "grade"})
    table.to_csv(tmp_path / "features.csv", index=False)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text("utf-8"), re.DOTALL):
        exec(example, names)
    assert names["scores"]["region"].tolist() == ["WT", "TC", "ET"]
    assert names["scores"]["dice"][0] > 0.7
    volume_mm3 = names["row"]["flair_original_shape_VoxelVolume"][0]
    assert volume_mm3 == pytest.approx(1000 * names["result"].volumes_ml["WT"])
    assert set(names["ranking"].leaderboard["model"]) == {"cascade-unet", "resnet"}
    assert names["study"].results["auc"][0] > 0.9
    assert (tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.slow
def test_images_in_memory_give_the_commands_mask_on_their_own_grid(run, folder, tmp_path):
    for path in folder.iterdir():
        reorient(path, "PIL")
    run("segment", folder, "--out", tmp_path / "out", "--probabilities")
    scans = {role: nib.load(folder / f"{role}.nii.gz") for role in ("t1", "t1ce", "t2", "flair")}
    result = tb.segment(tb.load(**scans))
    for image, name in ((result.mask, "patient"), (result.probabilities["TC"], "patient_map-TC")):
        assert np.array_equal(image.dataobj, nib.load(tmp_path / f"out/{name}.nii.gz").dataobj)
        assert np.allclose(image.affine, scans["t1ce"].affine)


def test_bad_input_raises_the_commands_message(run, folder):
    (folder / "t2.nii.gz").write_bytes(b"not a scan")
    with pytest.raises(tb.InputError) as raised:
        tb.load(folder)
    assert run("features", folder, status=2).err == f"Error: {raised.value}\n"
    with pytest.raises(tb.InputError, match="does not say where its voxels are"):
        tb.load(flair=np.zeros((9, 9, 9)))
    with pytest.raises(tb.InputError, match="no tumour type named 'metastatis'"):
        tb.load(folder, tumour_type="metastatis")
