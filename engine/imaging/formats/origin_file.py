"""A case's `Origin` as it is stored: gzipped JSON."""

import json
from dataclasses import asdict

import numpy as np
from isal import igzip

from engine.imaging.grid import Grid
from engine.imaging.origin import Origin, Step, Upload

FORMAT = 1


def encode_origin(origin: Origin) -> bytes:
    uploads = {
        role: {
            "shape": upload.grid.shape,
            "affine": upload.grid.affine.tolist(),
            "motion": upload.motion.tolist(),
        }
        for role, upload in origin.uploads.items()
    }
    plain = {"format": FORMAT, "uploads": uploads, "output": origin.output, "dicom": origin.dicom}
    text = json.dumps(plain | {"steps": [asdict(step) for step in origin.steps]}, sort_keys=True)
    return igzip.compress(text.encode(), mtime=0)


def decode_origin(content: bytes) -> Origin:
    plain = json.loads(igzip.decompress(content))
    uploads = {
        role: Upload(Grid(tuple(upload["shape"]), np.array(upload["affine"])), np.array(upload["motion"]))
        for role, upload in plain["uploads"].items()
    }
    return Origin(uploads, plain["output"], tuple(Step(**step) for step in plain["steps"]), plain["dicom"])
