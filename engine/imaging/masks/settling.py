"""Settles what a mask's labels mean, from the mask, its scan and the masks that came with it, or asks."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

from engine.imaging.formats.labels import HOW_TO_NAME, SCHEMES, Scheme, SchemeError
from engine.imaging.formats.masks import GivenMask, Guess
from engine.imaging.masks.evidence import LabelEvidence, gather_evidence
from engine.imaging.volume import Tissue, Volume

CORE, OEDEMA, ENHANCING = Tissue
_BRATS = SCHEMES["brats2023"]
_HD_GLIO = SCHEMES["hd-glio"]
# In interquartile ranges of the brain on T1ce. Oedema stays under 0.9 in the training patients.
_ENHANCES = 1.0
_BRIGHTER = 0.5


class Finding(Enum):
    """What one mask shows, or what most masks of a cohort show."""

    ONE_LABEL = auto()
    BRATS = auto()
    HD_GLIO = auto()
    TWO_INSIDE_ONE = auto()
    """Labels 1 and 2 alone, arranged as HD-GLIO's, or as the Decathlon's where nothing enhances."""
    UNCLEAR = auto()
    NOT_BRATS = auto()


@dataclass(frozen=True)
class Verdict:
    name: str
    guess: Guess
    finding: Finding
    doubt: str = ""
    """What was seen that keeps the mask from being read, as a sentence."""

    def scheme(self, cohort: Finding | None = None) -> Scheme:
        """The scheme to read the mask by, given the finding of its cohort. Raises if there is none."""
        values = self.guess.values
        if self.finding is Finding.ONE_LABEL:
            if cohort is Finding.HD_GLIO and _HD_GLIO.fits(values):
                return _HD_GLIO
            if cohort is Finding.BRATS and values == {2}:
                return _BRATS
            return self.guess.scheme
        if self.finding is Finding.NOT_BRATS:
            raise self._question(self.doubt)
        if cohort is None:
            if self.doubt:
                raise self._question(self.doubt)
            return _HD_GLIO if self.finding is Finding.HD_GLIO else self.guess.scheme
        if cohort is Finding.BRATS and self.finding in (Finding.BRATS, Finding.UNCLEAR):
            return self.guess.scheme
        if cohort is Finding.HD_GLIO and self.finding is not Finding.BRATS:
            return _HD_GLIO
        raise self._question(self.doubt or "Its labels seem to mean something else than in most other masks.")

    def _question(self, doubt: str) -> SchemeError:
        return SchemeError(f"The labels of {self.name} are in doubt. {doubt} {HOW_TO_NAME}")


def settled(given: GivenMask, t1ce: Volume | None = None) -> GivenMask:
    """For a mask that comes alone."""
    verdict = judge(given, t1ce)
    return given.read_as(verdict.scheme()) if verdict else given


def judge(given: GivenMask, t1ce: Volume | None = None) -> Verdict | None:
    """Returns None if nothing was guessed. The scan is on the mask's grid."""
    guess = given.guess
    if guess is None:
        return None
    if len(guess.values) == 1:
        return Verdict(given.name, guess, Finding.ONE_LABEL)
    evidence = gather_evidence(given.mask, t1ce)
    if guess.values == {1, 2} and not guess.is_from_name:
        finding, doubt = _judge_one_and_two(evidence)
    else:
        finding, doubt = _judge_brats(evidence, guess)
    return Verdict(given.name, guess, finding, doubt)


def cohort_finding(verdicts: Iterable[Verdict | None]) -> Finding | None:
    """What most of one source's masks show, if they agree."""
    judged = [verdict for verdict in verdicts if verdict]
    counts = Counter(verdict.finding for verdict in judged if verdict.finding is not Finding.ONE_LABEL)
    total = counts.total()
    inside_out = counts[Finding.HD_GLIO] + counts[Finding.TWO_INSIDE_ONE]
    if 2 * inside_out > total and all(_HD_GLIO.fits(verdict.guess.values) for verdict in judged):
        # Arrangement alone would also suit Decathlon masks of tumours that do not enhance.
        return Finding.HD_GLIO if counts[Finding.HD_GLIO] else None
    against = inside_out + counts[Finding.NOT_BRATS]
    if 2 * against > total:
        return Finding.NOT_BRATS
    if 2 * counts[Finding.BRATS] >= total and counts[Finding.BRATS] > against:
        return Finding.BRATS
    return None


def _judge_one_and_two(evidence: LabelEvidence) -> tuple[Finding, str]:
    """They are BraTS's core and oedema, or HD-GLIO's oedema and enhancing tumour."""
    has_scan = evidence.brightness.keys() >= {CORE, OEDEMA}
    first = evidence.brightness.get(CORE, 0.0)
    second = evidence.brightness.get(OEDEMA, 0.0)
    is_second_brighter = has_scan and second - first > _BRIGHTER

    if evidence.is_inside(OEDEMA, CORE):
        if evidence.is_oedema_hollow or (is_second_brighter and second > _BRIGHTER):
            return Finding.HD_GLIO, ""
        if has_scan and second <= first:
            return Finding.NOT_BRATS, (
                "Label 2 lies inside label 1 and does not enhance, as the Decathlon's core. "
                "Read as BraTS, it would be oedema inside the core."
            )
        return Finding.TWO_INSIDE_ONE, (
            "Label 2 lies inside label 1. Read as BraTS, that would be oedema inside the core. "
            "It may be HD-GLIO's enhancing tumour, or the Decathlon's core."
        )
    if is_second_brighter and second > _ENHANCES:
        if evidence.is_inside(CORE, OEDEMA):
            return Finding.UNCLEAR, "Label 2 lies around label 1, as oedema would, but it enhances on T1ce."
        return Finding.HD_GLIO, ""
    if has_scan and first > _ENHANCES and first - second > _BRIGHTER:
        return Finding.UNCLEAR, "Label 1 enhances on T1ce, as BraTS-PED's does, and BraTS's core does not."
    if has_scan or evidence.is_inside(CORE, OEDEMA):
        return Finding.BRATS, ""
    return Finding.UNCLEAR, (
        "It has labels 1 and 2 alone, and neither lies inside the other. They may be BraTS's core and "
        "oedema, or HD-GLIO's oedema and enhancing tumour."
    )


def _judge_brats(evidence: LabelEvidence, guess: Guess) -> tuple[Finding, str]:
    value_of = {guess.scheme.tissues[value]: value for value in guess.values}
    if evidence.is_inside(OEDEMA, CORE) and evidence.exposure[CORE] > 0.4:
        return Finding.NOT_BRATS, (
            f"Label {value_of[OEDEMA]} lies inside label {value_of[CORE]}. Read as {_name(guess)}, that "
            "would be oedema inside the core; in the Decathlon's scheme it is the other way round."
        )
    if evidence.is_inside(OEDEMA, ENHANCING) and evidence.exposure[OEDEMA] < 0.4:
        return Finding.NOT_BRATS, (
            f"Label {value_of[OEDEMA]} lies inside label {value_of[ENHANCING]}. Read as {_name(guess)}, that "
            "would be oedema inside the enhancing tumour; in BraTS-PED and the Decathlon, label 2 is core."
        )
    if evidence.brighter_than_enhancing:
        return Finding.UNCLEAR, (
            "The label read as enhancing tumour is darker on T1ce than label "
            f"{value_of[evidence.brighter_than_enhancing[0]]}. Check that this scan is the T1ce. "
            f"If it is, the labels are not {_name(guess)}'s."
        )
    if guess.values == {1, 3} and not guess.is_from_name and evidence.is_inside(ENHANCING, CORE):
        return Finding.UNCLEAR, (
            "Label 1 lies around label 3, and there is no label 2. "
            "It may be BraTS's core, or the Decathlon's oedema."
        )
    return Finding.BRATS, ""


def _name(guess: Guess) -> str:
    return "BraTS-PED" if guess.scheme is SCHEMES["brats-ped"] else "BraTS"
