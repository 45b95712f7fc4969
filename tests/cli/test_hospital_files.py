import csv
import gzip
import hashlib
import http.server
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest

from benchmarks.support.degrading import PATIENT
from engine.workflows.cases import store as case_store
from tests.support import phantom, save, write_clinic_study, write_decathlon

MARKS = ("synthetic", "4711093", "19610307", "1961-03-07")


@pytest.mark.slow
def test_nothing_of_a_patient_is_stored_or_printed_and_the_key_gives_it_back(run, tmp_path, home):
    export = tmp_path / "export"
    write_clinic_study(export / "Synthetic_Phantom_19610307", ["flair"], SeriesDescription="FLAIR Synthetic")
    (export / "cases.csv").write_text("case,born,grade\nID4711093,1961-03-07,HGG\nID4711094,,LGG")
    printed = [run("import", export, "--cohort", "c") for _ in range(2)]
    [case] = case_store.list_cases()
    assert (case.attributes, str(case.scan_date)) == ({"grade": "HGG"}, "2024-01-31")
    files = [path for path in home.rglob("*") if path.is_file()]
    stored = [
        gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes() for path in files
    ]
    everything = (repr([printed, files]).encode() + b"".join(stored)).lower()
    assert [
        mark
        for mark in MARKS
        if everything.count(mark.encode()) > everything.count(f"{mark} boolean".encode())
    ] == []

    [row] = csv.DictReader(run("key", export).out.splitlines())
    assert (row["case"], row["patient_name"], row["patient_id"]) == (case.name, *list(PATIENT.values())[:2])
    assert len(case_store.load_origin(case).dicom) == 38


@pytest.fixture
def mirror(tmp_path):
    """The address and MD5 of a small Decathlon archive, whose first download breaks off."""
    folder = write_decathlon(tmp_path / "source/Task01_BrainTumour")
    save(folder / "imagesTs/BRATS_485.nii.gz", np.zeros((4, 4, 4, 4), np.float32))
    (folder / "imagesTr/._BRATS_001.nii.gz").write_text("side file")
    content, starts = Path(shutil.make_archive(tmp_path / "all", "tar", tmp_path / "source")).read_bytes(), []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            starts.append(start := int(self.headers.get("Range", "bytes=0-")[6:-1]))
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(content) - start))
            self.end_headers()
            self.wfile.write(content[start : 5000 if len(starts) == 1 else None])

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/x.tar", hashlib.md5(content).hexdigest(), starts
        server.shutdown()


def test_the_decathlon_is_fetched_resumed_checked_and_imported(run, mirror, home):
    url, md5, starts = mirror
    assert "Run this again" in run("download", "msd", "--url", url, "--md5", md5, status=2).err
    assert "Imported 1 of 1" in run("download", "msd", "--url", url, "--md5", md5).out
    [case] = case_store.cohort_cases("msd")
    assert np.array_equal(case_store.load_case(case).reference.data, phantom().reference.data)
    assert "and was removed" in run("download", "msd", "--url", url, status=2).err
    assert (starts, list((home / "downloads").iterdir())) == ([0, 5000, 0], [])
