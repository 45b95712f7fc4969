"""Label schemes: what the numbers in a mask file mean."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from engine.errors import InputError
from engine.imaging.formats.label_names import Meaning, meaning_of, regions_of
from engine.imaging.naming import after_treatment
from engine.imaging.volume import REGIONS, Tissue

CORE, OEDEMA, ENHANCING = Tissue


class SchemeError(InputError):
    """A mask speaks for another label scheme, which casts doubt on the masks that came with it."""


class UnknownLabelsError(InputError):
    """A mask has values that fit no scheme, as after a slip of the brush."""


@dataclass(frozen=True)
class Scheme:
    title: str
    tissues: Mapping[int, int]
    """From a value in the file to a `Tissue`, or to 0 for what lies in no region."""
    regions: tuple[str, ...] = tuple(REGIONS)

    def fits(self, values: Collection[int]) -> bool:
        return all(value in self.tissues for value in values)


def _binary(title: str, region: str) -> Scheme:
    return Scheme(f"{title} only", dict.fromkeys((1, 255), REGIONS[region][0]), (region,))


SCHEMES = {
    "brats2015": Scheme(
        "BraTS 2012-2016 (1 and 3 core, 2 oedema, 4 enhancing)", {1: CORE, 2: OEDEMA, 3: CORE, 4: ENHANCING}
    ),
    "brats2021": Scheme(
        "BraTS 2017-2021 (1 core, 2 oedema, 4 enhancing)", {1: CORE, 2: OEDEMA, 4: ENHANCING}
    ),
    "brats2023": Scheme("BraTS 2023 (1 core, 2 oedema, 3 enhancing)", {1: CORE, 2: OEDEMA, 3: ENHANCING}),
    "brats2024": Scheme(
        "BraTS 2024 (1 core, 2 oedema, 3 enhancing, 4 cavity)", {1: CORE, 2: OEDEMA, 3: ENHANCING, 4: 0}
    ),
    "brats-ped": Scheme(
        "BraTS-PED 2024 (1 enhancing, 2 core, 3 cyst, 4 oedema)", {1: ENHANCING, 2: CORE, 3: CORE, 4: OEDEMA}
    ),
    "decathlon": Scheme("Decathlon (1 oedema, 2 core, 3 enhancing)", {1: OEDEMA, 2: CORE, 3: ENHANCING}),
    "hd-glio": Scheme(
        "HD-GLIO (1 oedema, 2 enhancing; necrosis unmarked, so no tumour core)",
        {1: OEDEMA, 2: ENHANCING},
        ("WT", "ET"),
    ),
    "whole-tumour": _binary("whole tumour", "WT"),
    "tumour-core": _binary("tumour core", "TC"),
    "enhancing": _binary("enhancing tumour", "ET"),
}
LABEL_2_ALONE = Scheme("whole tumour only (label 2 alone)", {2: OEDEMA}, ("WT",))
HOW_TO_NAME = (
    f"Name its label scheme (--labels): {', '.join(SCHEMES)}, "
    "or a mapping such as 1=core,2=oedema,4=enhancing."
)

_ITK_SNAP_LINE = re.compile(r'^\s*(\d+)(?:\s+[\d.]+){6}\s+"(.*)"', re.MULTILINE)


def scheme_in_name(file_name: str, values: Collection[int]) -> Scheme | None:
    """The scheme of the challenge that a file is named after, where the name settles it."""
    if after_treatment(file_name) or ("BraTS-MET-" in file_name and 4 in values):
        return SCHEMES["brats2024"]
    if re.search(r"VSD\..*\.OT\.", file_name):
        return SCHEMES["brats2015"]
    if "BraTS-PED-" in file_name and 4 in values:
        return SCHEMES["brats-ped"]
    return None


def usual_scheme(values: Collection[int], file_name: str = "") -> Scheme | None:
    """The usual reading of a mask's non-zero values, if there is one. It still has to be checked."""
    if values and "BraTS-PED-" in file_name:  # its labels changed their meaning in 2024, and its names stayed
        return None
    if set(values) in ({1}, {255}):
        return SCHEMES["whole-tumour"]
    if set(values) == {2}:
        return LABEL_2_ALONE
    for name in ("brats2023", "brats2021"):
        if SCHEMES[name].fits(values):
            return SCHEMES[name]
    return None


def parse_scheme(text: str | None) -> Scheme | None:
    """Reads a scheme's name, a mapping such as '1=oedema,2=core', or an ITK-SNAP label file."""
    if text is None:
        return None
    if text.lower() in SCHEMES:
        return SCHEMES[text.lower()]
    if re.fullmatch(r"\s*\d+\s*[=:][^,]+(,\s*\d+\s*[=:][^,]+)*", text):
        pairs = re.findall(r"(\d+)\s*[=:]([^,]+)", text)
    elif Path(text).is_file():
        pairs = _ITK_SNAP_LINE.findall(Path(text).read_text("utf-8-sig", errors="replace"))
    else:
        pairs = []
    if not pairs:
        raise InputError(f"'{text}' is no label scheme, mapping or ITK-SNAP label file. {HOW_TO_NAME}")
    title = ", ".join(f"{value} {name.strip()}" for value, name in pairs)
    meanings = {int(value): _meaning(name) for value, name in pairs if int(value)}
    return _scheme_of_meanings(title, meanings, meanings.values())


def scheme_of_names(values: Mapping[str, Sequence[int]]) -> Scheme:
    """Takes the values that go with each name: a tissue's, or, as nnU-Net allows, a region's."""
    named = {name: held for name, held in values.items() if any(held)}
    title = ", ".join(f"{'+'.join(map(str, held))} {name}" for name, held in named.items())
    meanings: dict[int, Meaning] = {}
    for name in sorted(named, key=lambda name: -len(named[name])):  # inner regions last
        meanings |= dict.fromkeys(named[name], _meaning(name))
    return _scheme_of_meanings(title, meanings, [_meaning(name) for name in named])


def _scheme_of_meanings(title: str, by_value: Mapping[int, Meaning], named: Collection[Meaning]) -> Scheme:
    regions = regions_of(named)
    if not regions:
        raise InputError(
            f"The labels {title} make up no whole tumour, tumour core or enhancing tumour. "
            "Call them core, oedema, enhancing or ignore."
        )
    return Scheme(title, {value: meaning.tissue for value, meaning in by_value.items()}, regions)


def _meaning(name: str) -> Meaning:
    our_labels = {"0": Meaning.NOT_TUMOUR, "1": Meaning.CORE, "2": Meaning.OEDEMA, "3": Meaning.ENHANCING}
    meaning = our_labels.get(name.strip()) or meaning_of(name)
    if meaning is None:
        raise InputError(
            f"The label '{name.strip()}' is not a known tissue. Call it core, oedema, enhancing or ignore."
        )
    return meaning
