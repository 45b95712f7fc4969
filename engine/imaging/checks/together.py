"""Whether a case's sequences show one head, the same way round."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from itertools import combinations

import numpy as np

from engine.imaging.case import Case
from engine.imaging.cautions import Caution, Concern
from engine.imaging.checks.anatomy import (
    SAME_HEAD,
    Edges,
    agreement,
    edges_of,
    mirrored,
    plan_for,
    registered,
)
from engine.imaging.checks.overruling import stop_unless_trusted
from engine.imaging.checks.slices import SlicePlan
from engine.imaging.naming import ROLE_TITLES, leading_of, titles
from engine.imaging.volume import Volume

# A brain is nearly symmetric, so its mirror image agrees more than another head does.
_SURELY_UNMIRRORED = 0.33
_MIRROR_ADVANTAGE = 0.05
_COARSE_MM = 6.0
_LEAST_SHARED_ASYMMETRY = 0.15
_LEAST_WHEN_SHAKEN = 0.1

Agreements = Mapping[tuple[str, str], float | None]


class _Verdict(Enum):
    BELONGS = auto()
    POORLY_ALIGNED = auto()
    MIRRORED = auto()
    FOREIGN = auto()


@dataclass(frozen=True)
class _Majority:
    """The sequences that plainly agree, which the others are held against."""

    scans: Mapping[str, Volume]
    edges: list[Edges]
    plan: SlicePlan

    def agreement_with(self, edges: Edges) -> float:
        return max(agreement(edges, own) or 0 for own in self.edges)

    def agreement_once_registered(self, scan: Volume) -> float:
        return self.agreement_with(edges_of(registered(scan, self.scans[leading_of(self.scans)]), self.plan))

    def shares_asymmetry(self, scan: Volume) -> bool:
        """Whether its coarse shapes agree better than their mirror image, which another head's do not."""
        coarse = edges_of(scan, self.plan, _COARSE_MM)
        gains = []
        for own in self.scans.values():
            own_coarse = edges_of(own, self.plan, _COARSE_MM)
            gains.append(
                (agreement(coarse, own_coarse) or 0) - (agreement(coarse.flipped(), own_coarse) or 0)
            )
        return bool(np.mean(gains) >= _LEAST_SHARED_ASYMMETRY)


def check_together(case: Case, names: Mapping[str, str], trust: Collection[str] = ()) -> tuple[Caution, ...]:
    """Stops at a sequence that is mirrored or another patient's, unless `trust` has 'scans'."""
    if len(case.sequences) < 2:
        return ()
    plan = plan_for(case.sequences[leading_of(case.sequences)])
    if plan is None:
        return ()
    edges = {role: edges_of(scan, plan) for role, scan in case.sequences.items()}
    agreements = {pair: agreement(edges[pair[0]], edges[pair[1]]) for pair in combinations(edges, 2)}
    agreeing = _largest_group(list(edges), agreements, _SURELY_UNMIRRORED)
    linked = _largest_group(list(edges), agreements, SAME_HEAD, holding=agreeing[0])
    majority = _Majority(
        {role: case.sequences[role] for role in agreeing}, [edges[role] for role in agreeing], plan
    )
    came_ready = not (case.origin and case.origin.steps)

    judged: dict[_Verdict, list[str]] = {verdict: [] for verdict in _Verdict}
    for role, scan in case.sequences.items():
        if role not in agreeing:
            verdict = _judge(scan, edges[role], majority, is_linked=role in linked, came_ready=came_ready)
            judged[verdict].append(role)

    cautions = []
    for role in judged[_Verdict.POORLY_ALIGNED]:
        text = (
            f"{ROLE_TITLES[role]} lines up poorly with {titles(agreeing)}, as when the head moved. "
            "Outlines may be less exact."
        )
        cautions.append(Caution(Concern.GEOMETRY, text))
    if judged[_Verdict.MIRRORED] or judged[_Verdict.FOREIGN]:
        belonging = [
            role for role in edges if role not in judged[_Verdict.MIRRORED] + judged[_Verdict.FOREIGN]
        ]
        finding = _finding(judged[_Verdict.MIRRORED], judged[_Verdict.FOREIGN], belonging, names)
        advice = "Replace or leave out what is wrong, or confirm that the scans belong together"
        cautions.append(stop_unless_trusted(finding, advice, "scans", trust))
    return tuple(cautions)


def _judge(scan: Volume, edges: Edges, majority: _Majority, *, is_linked: bool, came_ready: bool) -> _Verdict:
    as_it_is = majority.agreement_with(edges)
    # Ready scans share an outline, so a mirror image would lie about the brain's middle. Trying that
    # spares nearly all of them the registration. Sagittal slices cannot be mirrored in their plane.
    if came_ready and majority.plan.axis != 2:
        in_mirror = max(majority.agreement_with(edges.flipped(shift)) for shift in (-1, 0, 1))
        if in_mirror < as_it_is and is_linked:
            return _Verdict.BELONGS
        if max(in_mirror, _LEAST_WHEN_SHAKEN) < as_it_is and majority.shares_asymmetry(scan):
            return _Verdict.POORLY_ALIGNED
    if came_ready:
        as_it_is = max(as_it_is, majority.agreement_once_registered(scan))
    if majority.agreement_once_registered(mirrored(scan)) > max(as_it_is + _MIRROR_ADVANTAGE, SAME_HEAD):
        return _Verdict.MIRRORED
    if is_linked:
        return _Verdict.BELONGS
    return _Verdict.POORLY_ALIGNED if as_it_is >= SAME_HEAD else _Verdict.FOREIGN


def _largest_group(
    roles: list[str], agreements: Agreements, least: float, holding: str | None = None
) -> list[str]:
    """Of sequences that are joined by a chain of agreeing pairs. A pair that cannot be judged agrees."""
    group_of = {role: {role} for role in roles}
    for (first, second), value in agreements.items():
        if value is None or value >= least:
            joined = group_of[first] | group_of[second]
            group_of.update(dict.fromkeys(joined, joined))
    group = group_of[holding] if holding else max(group_of.values(), key=len)
    return [role for role in roles if role in group]


def _finding(
    mirror_images: list[str], foreign: list[str], majority: list[str], names: Mapping[str, str]
) -> str:
    def named(roles: list[str]) -> str:
        return " and ".join(f"{names[role]} ({ROLE_TITLES[role]})" for role in roles)

    # Where the sides are equal in number, the images cannot tell which is the wrong one.
    is_outvoted = len(majority) > len(mirror_images) + len(foreign)
    sentences = []
    if mirror_images and is_outvoted:
        sentences.append(
            f"{named(mirror_images)} is mirrored against {titles(majority)}: "
            "its header has left and right the wrong way round."
        )
    elif mirror_images:
        sentences.append(
            f"Either {named(mirror_images)} or {named(majority)} must be mirrored: "
            "their headers disagree on left and right."
        )
    if foreign and is_outvoted:
        sentences.append(
            f"{named(foreign)} does not show the same brain as {titles(majority)}. "
            "It may be another patient's, or have a wrong orientation in its header."
        )
    elif foreign:
        sentences.append(
            f"The brain in {named(foreign)} is not the one in {named(majority)}. "
            "The scans may be of different patients, or have a wrong orientation in a header."
        )
    return " ".join(sentences)
