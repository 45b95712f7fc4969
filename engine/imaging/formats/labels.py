"""Label schemes: what the numbers in a mask file mean."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from engine.errors import InputError
from engine.imaging.naming import after_treatment
from engine.imaging.volume import REGIONS, Tissue

CORE, OEDEMA, ENHANCING = Tissue


@dataclass(frozen=True)
class Scheme:
    title: str
    tissues: Mapping[int, int]
    """From a value in the file to a `Tissue`, or to 0 for what lies in no region."""
    regions: tuple[str, ...] = tuple(REGIONS)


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
    "decathlon": Scheme("Decathlon (1 oedema, 2 core, 3 enhancing)", {1: OEDEMA, 2: CORE, 3: ENHANCING}),
    "whole-tumour": _binary("whole tumour", "WT"),
    "tumour-core": _binary("tumour core", "TC"),
    "enhancing": _binary("enhancing tumour", "ET"),
}
HOW_TO_NAME = (
    f"Name its label scheme (--labels): {', '.join(SCHEMES)}, "
    "or a mapping such as 1=core,2=oedema,4=enhancing."
)

# In this order, because "non-enhancing" holds "enhancing" and "non-enhancing FLAIR" is oedema.
_TISSUE_WORDS = (
    (0, r"clear|background|cavity|ignore|^(rc|0)$"),
    (OEDEMA, r"edema|flair|^(ed|snfh|2)$"),
    (CORE, r"necro|non.?enhanc|^(ncr|net|netc|1)$"),
    (ENHANCING, r"enhanc|^(et|3)$"),
    (CORE, r"core"),
)
_WHOLE = r"(whole.?)?tumou?r|lesion|wt"
_ITK_SNAP_LINE = re.compile(r'^\s*(\d+)(?:\s+[\d.]+){6}\s+"(.*)"', re.MULTILINE)


def guess_scheme(values: set[int], file_name: str = "") -> Scheme | None:
    """The usual reading of a mask's non-zero values, if there is one. A challenge's file name settles it."""
    if after_treatment(file_name) or ("BraTS-MET-" in file_name and 4 in values):
        return SCHEMES["brats2024"]
    if re.search(r"VSD\..*\.OT\.", file_name):
        return SCHEMES["brats2015"]
    if "BraTS-PED-" in file_name:  # its labels changed their meaning in 2024, and its names stayed
        return None
    if values in ({1}, {255}):
        return SCHEMES["whole-tumour"]
    fitting = (SCHEMES[name] for name in ("brats2023", "brats2021"))
    return next((scheme for scheme in fitting if values <= scheme.tissues.keys()), None)


def parse_scheme(text: str | None) -> Scheme | None:
    """From a scheme's name, a mapping such as '1=oedema,2=core', or an ITK-SNAP label file."""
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
    return Scheme(title, {int(value): _tissue(name) for value, name in pairs if int(value)})


def scheme_of_names(values: Mapping[str, Sequence[int]]) -> Scheme:
    """From the values that go with each name: a tissue's, or, as nnU-Net allows, a region's."""
    named = {name: held for name, held in values.items() if any(held)}
    title = ", ".join(f"{'+'.join(map(str, held))} {name}" for name, held in named.items())
    if len(named) == 1 and re.fullmatch(_WHOLE, (name := next(iter(named))).lower()):
        return Scheme(title, dict.fromkeys(named[name], CORE), ("WT",))
    tissues: dict[int, int] = {}
    for name, held in sorted(named.items(), key=lambda pair: -len(pair[1])):  # inner regions last
        tissues |= dict.fromkeys(held, OEDEMA if len(held) > 1 and "whole" in name.lower() else _tissue(name))
    return Scheme(title, tissues)


def _tissue(name: str) -> int:
    for tissue, words in _TISSUE_WORDS:
        if re.search(words, name.strip().lower()):
            return tissue
    raise InputError(
        f"The label '{name.strip()}' is not a known tissue. Call it core, oedema, enhancing or ignore."
    )
