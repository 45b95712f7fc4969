"""What a reference mask can teach."""

from collections.abc import Mapping

from engine.imaging.volume import REGIONS


def is_tumour_free(volumes_ml: Mapping[str, float]) -> bool:
    return volumes_ml.get("WT") == 0


def marked_regions(volumes_ml: Mapping[str, float]) -> set[str]:
    """The regions that a mask with these volumes speaks of. With no tumour there is no core either."""
    return set(REGIONS if is_tumour_free(volumes_ml) else volumes_ml)
