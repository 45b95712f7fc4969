"""What the user has changed in the cases that were found. It outlasts the dropping of more files."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from engine.imaging.discovery.found import Choices, Entry, FoundCase


@dataclass
class CaseEdits:
    name: str | None = None
    roles: dict[str, str | None] = field(default_factory=dict)
    """By `entry_key`. It has only the menus that were changed, since a chosen role is not checked."""
    choices: Choices = field(default_factory=Choices)
    confirms_roles: bool = False
    """Whether the user vouches for the roles of all the files."""

    def applied_to(self, case: FoundCase) -> FoundCase:
        entries = []
        for entry in case.entries:
            key = entry_key(case, entry)
            if key in self.roles:
                entries.append(entry.chosen_as(self.roles[key]))
            elif self.confirms_roles and entry.role:
                entries.append(entry.chosen_as(entry.role))
            else:
                entries.append(entry)
        name = case.name if self.name is None else self.name
        return replace(case, name=name, entries=tuple(entries), choices=self.choices)

    def choose_role(self, case: FoundCase, entry: Entry, role: str | None) -> None:
        """A spare series takes the place of the one that was preferred to it."""
        if role and entry.spare_for == role:
            for other in case.entries:
                key = entry_key(case, other)
                if self.roles.get(key, other.role) == role:
                    self.roles[key] = None
        self.roles[entry_key(case, entry)] = role


def entry_key(case: FoundCase, entry: Entry) -> str:
    """Return a digest that tells a staged file, or a series, from every other, whatever their names."""
    member = entry.member
    parts = (str(member.source), member.inside, entry.channel) if member else (case.name, entry.name)
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def entry_keys(case: FoundCase) -> set[str]:
    return {entry_key(case, entry) for entry in case.entries}


def carried_over(
    before: Sequence[FoundCase], edits: Sequence[CaseEdits], after: Sequence[FoundCase]
) -> list[CaseEdits]:
    """Return the edits for the cases `after` a new drop, from those of the cases `before` it."""
    position_of = {key: position for position, case in enumerate(before) for key in entry_keys(case)}
    roles = {key: role for old in edits for key, role in old.roles.items()}
    taken: set[int] = set()
    carried = []
    for case in after:
        keys = entry_keys(case)
        new = CaseEdits(roles={key: roles[key] for key in keys & roles.keys()}, choices=case.choices)
        sources = {position_of[key] for key in keys & position_of.keys()}
        if len(sources) == 1 and not sources & taken:
            [position] = sources
            taken.add(position)
            old = edits[position]
            new.name = old.name
            if keys == entry_keys(before[position]):
                new = old
            else:  # the user has not vouched for files that they had not seen
                new.choices = replace(old.choices, trust=frozenset())
        carried.append(new)
    return carried
