"""Times a radiomics peer, in its own environment: python feature_peers.py PEER SCAN MASK

SCAN is standardised already, and MASK is binary. It prints the median seconds of three warm runs.
"""

import logging
import statistics
import sys
import timeit
from collections.abc import Callable
from itertools import product


def pyradiomics(scan: str, mask: str) -> Callable[[], int]:
    """From the files."""
    from radiomics.featureextractor import RadiomicsFeatureExtractor

    logging.getLogger("radiomics").setLevel(logging.ERROR)
    extractor = RadiomicsFeatureExtractor(
        binWidth=10, voxelArrayShift=300, preCrop=True, additionalInfo=False
    )
    extractor.enableImageTypes(Original={}, LoG={"sigma": [3.0, 5.0]}, Wavelet={})
    extractor.enableFeatureClassByName("ngtdm", False)
    return lambda: len(extractor.execute(scan, mask))


def pictologics(scan: str, mask: str) -> Callable[[], int]:
    """From memory. Its NGLDM is the GLDM."""
    from pictologics import RadiomicsPipeline, load_image

    filters = [{"type": "log", "sigma_mm": sigma} for sigma in (3.0, 5.0)] + [
        {"type": "wavelet", "wavelet": "coif1", "level": 1, "decomposition": "".join(band)}
        for band in product("LH", repeat=3)
    ]
    pipeline, images = RadiomicsPipeline(load_standard=False), (load_image(scan), load_image(mask))
    for index, chosen in enumerate([None, *filters]):
        families = ["intensity", "glcm", "glrlm", "glszm", "ngldm", *([] if chosen else ["morphology"])]
        steps = [{"step": "filter", "params": chosen}] if chosen else []
        # Its bins need a stated start. The image's own least value, found untimed, gives it our levels.
        probe = RadiomicsPipeline(load_standard=False)
        probe.add_config(
            "probe", [*steps, {"step": "extract_features", "params": {"families": ["intensity"]}}]
        )
        least = float(probe.run(*images)["probe"].filter(like="minimum_intensity").iloc[0])
        steps += [
            {"step": "discretise", "params": {"method": "FBS", "bin_width": 10, "min_val": least}},
            {"step": "extract_features", "params": {"families": families}},
        ]
        pipeline.add_config(str(index), steps)
    return lambda: sum(int(values.count()) for values in pipeline.run(*images).values())


if __name__ == "__main__":
    work = {"pyradiomics": pyradiomics, "pictologics": pictologics}[sys.argv[1]](*sys.argv[2:])
    if (count := work()) < 900:
        raise RuntimeError(f"The peer gave only {count} features.")
    print(statistics.median(timeit.repeat(work, number=1, repeat=3)))
