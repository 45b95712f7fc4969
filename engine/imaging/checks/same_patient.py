"""Whether two visits are of one patient, by the folds of the brain."""

from collections.abc import Collection

from engine.imaging.case import Case
from engine.imaging.cautions import Caution
from engine.imaging.checks.anatomy import agreement, edges_of, mirrored, plan_for, registered
from engine.imaging.checks.overruling import stop_unless_trusted
from engine.imaging.volume import Volume

_BY_DETAIL = ("t2", "t1", "t1ce", "flair")
_SAME_PATIENT = 0.22  # the same sequence of two patients reaches 0.18
_BEYOND_DOUBT = 0.4  # above what a brain's mirror image reaches
_MIRROR_ADVANTAGE = 0.1


def check_same_patient(case: Case, earlier: Case, trust: Collection[str] = ()) -> tuple[Caution, ...]:
    """Stops at an earlier visit that is mirrored or another patient's, unless `trust` has 'earlier'."""
    as_given = visit_agreement(case, earlier)
    if as_given is None or as_given >= _BEYOND_DOUBT:
        return ()
    in_mirror = visit_agreement(case, earlier, mirror=True) or 0
    if in_mirror > max(as_given + _MIRROR_ADVANTAGE, _SAME_PATIENT):
        finding = (
            f"The earlier visit, {earlier.name}, is a mirror image of {case.name}: one has its sides wrong."
        )
    elif as_given < _SAME_PATIENT:
        finding = (
            f"The earlier visit, {earlier.name}, seems to be of another patient than {case.name}: "
            "the folds of the brain differ."
        )
    else:
        return ()
    advice = "Check the files, or confirm that the visits belong together"
    return (stop_unless_trusted(finding, advice, "earlier", trust),)


def visit_agreement(case: Case, earlier: Case, *, mirror: bool = False) -> float | None:
    """That of the two sequences that agree best, once the visits are aligned. None if it cannot be judged."""
    now = [role for role in _BY_DETAIL if role in case.sequences]
    before = [role for role in _BY_DETAIL if role in earlier.sequences]
    pairs = [(role, role) for role in now if role in before] or [(now[0], before[0])]
    fixed = case.sequences[pairs[0][0]]
    plan = plan_for(fixed)
    scans = {role: mirrored(scan) if mirror else scan for role, scan in earlier.sequences.items()}
    moving = scans[pairs[0][1]]
    if plan is None or plan_for(moving) is None:
        return None

    in_place = agreement(edges_of(fixed, plan), edges_of(moving, plan))
    if in_place is not None and in_place >= _BEYOND_DOUBT:
        return in_place
    placed = registered(moving, fixed).grid
    values = []
    for role, earlier_role in pairs:
        scan = scans[earlier_role]
        moved = Volume(scan.data - scan.background, placed)
        values.append(agreement(edges_of(case.sequences[role], plan), edges_of(moved, plan)))
    return max((value for value in values if value is not None), default=None)
