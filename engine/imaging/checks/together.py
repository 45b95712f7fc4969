"""Whether a case's sequences show one head, the same way round."""

from collections.abc import Collection, Mapping
from itertools import combinations

from engine.imaging.case import Case
from engine.imaging.cautions import Caution, Concern
from engine.imaging.checks.anatomy import SAME_HEAD, agreement, edges_of, mirrored, plan_for, registered
from engine.imaging.checks.overruling import stop_unless_trusted
from engine.imaging.naming import ROLE_TITLES, leading_of, titles
from engine.imaging.volume import Volume

# A brain is nearly symmetric, so its mirror image agrees more than another head does, and most of all
# when it has been registered. Below these levels the mirror image is tried.
_UNMIRRORED_AS_GIVEN = 0.23
_UNMIRRORED_ONCE_REGISTERED = 0.33
_MIRROR_ADVANTAGE = 0.05

Agreements = Mapping[tuple[str, str], float | None]


def check_together(case: Case, names: Mapping[str, str], trust: Collection[str] = ()) -> tuple[Caution, ...]:
    """Stops at a sequence that is mirrored or another patient's, unless `trust` has 'scans'."""
    if len(case.sequences) < 2:
        return ()
    plan = plan_for(case.sequences[leading_of(case.sequences)])
    if plan is None:
        return ()
    edges = {role: edges_of(scan, plan) for role, scan in case.sequences.items()}
    agreements = {pair: agreement(edges[pair[0]], edges[pair[1]]) for pair in combinations(edges, 2)}
    was_registered = bool(case.origin and case.origin.steps)
    sure = _UNMIRRORED_ONCE_REGISTERED if was_registered else _UNMIRRORED_AS_GIVEN
    majority = _largest_group(list(edges), agreements, sure)
    linked = _largest_group(list(edges), agreements, SAME_HEAD, holding=majority[0])

    def best_agreement(scan: Volume) -> float:
        its_edges = edges_of(scan, plan)
        return max(agreement(its_edges, edges[role]) or 0 for role in majority)

    fixed = case.sequences[leading_of(majority)]
    mirror_images, foreign, cautions = [], [], []
    for role, scan in case.sequences.items():
        if role in majority:
            continue
        as_it_is = best_agreement(scan)
        if not was_registered:
            as_it_is = max(as_it_is, best_agreement(registered(scan, fixed)))
        if best_agreement(registered(mirrored(scan), fixed)) > max(as_it_is + _MIRROR_ADVANTAGE, SAME_HEAD):
            mirror_images.append(role)
        elif role not in linked and as_it_is < SAME_HEAD:
            foreign.append(role)
        elif role not in linked:
            text = f"{ROLE_TITLES[role]} is not well aligned with {titles(majority)}: outlines may be off."
            cautions.append(Caution(Concern.GEOMETRY, text))

    if not mirror_images and not foreign:
        return tuple(cautions)
    finding = _finding(mirror_images, foreign, majority, names)
    advice = "Replace or leave out what is wrong, or confirm that the scans belong together"
    return (*cautions, stop_unless_trusted(finding, advice, "scans", trust))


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
