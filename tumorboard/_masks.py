"""Segmenting a case, and scoring masks."""

from functools import cached_property

import nibabel as nib
import pandas as pd

from engine.errors import InputError
from engine.imaging.checks.coverage import cut_off_cautions
from engine.imaging.formats.labels import parse_scheme
from engine.imaging.formats.maps import map_files
from engine.imaging.formats.masks import encode_mask
from engine.imaging.origin import Upload
from engine.segmenters.registry import DEFAULT_MODEL
from engine.workflows.benchmark.compute import ScoreOptions, lesion_rules, score_files
from engine.workflows.models.runnable import find_model
from engine.workflows.segmentation import compute
from tumorboard._cases import LoadedCase, as_case
from tumorboard._inputs import Image, PathLike, as_file, image_of, warn


class SegmentationResult:
    """One model's result on one case. `segment` makes it."""

    def __init__(self, model: str, result: compute.Segmentation, output: Upload) -> None:
        self.model = model
        """The model's name."""
        self.volumes_ml = result.mask.volumes_ml()
        """By region: WT, TC and ET. A region that the sequences cannot show is left out."""
        self.sequences = list(result.sequences)
        """Those that the model used."""
        self._result = result
        self._output = output

    @cached_property
    def mask(self) -> nib.Nifti1Image:
        """On the input's own grid: 1 is necrotic or non-enhancing core, 2 oedema and 3 enhancing tumour."""
        return image_of(encode_mask(self._output.returned(self._result.mask)))

    @cached_property
    def probabilities(self) -> dict[str, nib.Nifti1Image]:
        """By region, from 0 to 1, on the mask's grid. The mask is cleaned, so it is not just a threshold."""
        maps = {
            region: self._result.maps[region] for region in self.volumes_ml if region in self._result.maps
        }
        files = map_files("", maps, self._output)
        return {region: image_of(content) for region, (_, content) in zip(maps, files, strict=True)}

    def __repr__(self) -> str:
        volumes = ", ".join(f"{region} {ml:.1f} ml" for region, ml in self.volumes_ml.items())
        return f"<Segmentation by {self.model}: {volumes}>"


def segment(case: LoadedCase | PathLike, model: PathLike = DEFAULT_MODEL) -> SegmentationResult:
    """Draw the tumour with one model.

    Args:
        case: What `load` gave, or a case's folder.
        model: A name that `tumorboard models` lists, or a trained model's folder.

    Example:
        result = tb.segment(case)
        nibabel.save(result.mask, "mask.nii.gz")
    """
    chosen = find_model(str(model))
    loaded = as_case(case)._loaded
    result = compute.CaseSegmenter(loaded).segment(chosen)
    warn(cut_off_cautions(loaded, result.mask))
    return SegmentationResult(chosen.name, result, loaded.output)


def score(
    reference: Image,
    prediction: Image,
    *,
    rules: str = "glioma",
    labels: str | None = None,
    prediction_labels: str | None = None,
    tissues: bool = False,
) -> pd.DataFrame:
    """Score masks against references as the BraTS 2023 evaluator does.

    Args:
        reference: A mask, or a folder of masks or of cases.
        prediction: The same. In folders, masks are matched by case name, and each must have its match.
        rules: The lesion rules, "glioma" or "metastasis".
        labels: What the masks' values mean, as for `--labels`.
        prediction_labels: If the prediction's scheme differs from that.
        tissues: Whether to score necrotic core (NCR) and oedema (ED) too.

    Returns:
        A row for each case and region, with the columns of `tumorboard score`.

    Example:
        tb.score("patient/seg.nii.gz", result.mask)[["region", "dice", "hd95_mm"]]
    """
    options = ScoreOptions(
        rules=lesion_rules(rules),
        scheme=parse_scheme(labels),
        prediction_scheme=parse_scheme(prediction_labels or labels),
        with_tissues=tissues,
    )
    with as_file(reference, "case") as reference_path, as_file(prediction, "prediction") as prediction_path:
        table = score_files(reference_path, prediction_path, options)
    if table.problems:
        raise InputError(" ".join(table.problems))
    warn(table.notes)
    return pd.DataFrame(table.rows)
