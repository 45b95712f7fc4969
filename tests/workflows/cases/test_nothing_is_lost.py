"""Random work on a home, compared after every step with a simple model of what should be stored."""

import datetime
import os
import random
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pytest

from db import cases
from db.files import home
from engine.errors import InputError
from engine.workflows import backups
from engine.workflows.cases import store
from engine.workflows.cases.damage import DamagedCaseError
from engine.workflows.deletion import delete_cases
from engine.workflows.imports.batch import import_all, plan_at
from engine.workflows.segmentation.corrections import keep_correction
from engine.workflows.segmentation.run import keep_mask
from tests.support import phantom, truncate
from tests.workflows.cases.support import ALL, TWO, masks_of, variant, variant_of, write

SEEDS = {"a": 0, "b": 1}
COHORTS = ("one", "two")
VALUES = {
    "patient": ("P1", "P2"),
    "split": ("train", "test"),
    "scan_date": (datetime.date(2020, 1, 2), datetime.date(2021, 3, 4)),
    "tumour_type": ("glioma", "metastasis"),
    "treatment_status": ("untreated", "treated"),
    "grade": ("HGG", "LGG"),
    "site": ("X", "Y"),
}
EDITABLE = list(VALUES)[:5]


@dataclass
class Expected:
    roles: set
    details: dict
    edited: set = field(default_factory=set)
    reference: int | None = None
    is_corrected: bool = False
    own_masks: set = field(default_factory=set)
    reader: int | None = None
    confirmed: int | None = None
    is_damaged: bool = False

    def take_reference(self, number):
        if self.reference not in (None, number):
            self.own_masks.add(self.reference)
        self.reference = number


class Lab:
    def __init__(self, seed, folder, monkeypatch):
        self.rng = random.Random(seed)
        self.folder = folder
        self.monkeypatch = monkeypatch
        self.expected = {}
        self.done = Counter()

    def step(self):
        steps = [self.import_case]
        if self.expected:
            steps = [*steps * 4, self.edit, self.correct, self.correct, self.import_mask, self.move]
            steps += [self.delete, self.damage, self.back_up_and_restore]
        step = self.rng.choice(steps)
        self.done[step.__name__] += 1
        step()
        self.compare()

    def new_folder(self):
        return self.folder / f"step-{self.done.total()}"

    def pick(self):
        key = self.rng.choice(sorted(self.expected))
        return cases.find(*key), self.expected[key]

    def some_values(self, columns):
        return {column: self.rng.choice(VALUES[column]) for column in columns if self.rng.random() < 0.4}

    def import_case(self):
        cohort, name = self.rng.choice([*self.expected, (self.rng.choice(COHORTS), self.rng.choice("ab"))])
        known = self.expected.get((cohort, name))
        roles = set(self.rng.choice([TWO, TWO, ALL, ("flair",)]))
        mask = self.rng.choice([None, 0, 1, 2])
        is_foreign = known is not None and self.rng.random() < 0.1
        folder = write(self.new_folder() / name, roles, mask, seed=2 if is_foreign else SEEDS[name]).parent
        table = self.some_values(VALUES)
        if table:
            lines = [["case", *table], [name, *map(str, table.values())]]
            (folder / "cases.csv").write_text("\n".join(map(",".join, lines)))

        [outcome] = import_all(plan_at(folder).cases, cohort)
        cannot_mend = known is not None and known.is_damaged and not roles >= known.roles
        assert bool(outcome.error) == (is_foreign or cannot_mend), outcome.error
        if outcome.error:
            return
        case = self.expected.setdefault((cohort, name), Expected(roles, {"patient": name}))
        case.roles |= roles
        case.is_damaged = False
        case.details |= {column: value for column, value in table.items() if column not in case.edited}
        if mask is not None and case.is_corrected:
            case.own_masks.add(mask)
        elif mask is not None:
            case.take_reference(mask)

    def edit(self):
        row, case = self.pick()
        values = self.some_values(EDITABLE)
        store.edit_details([row.id], **values)
        case.details |= values
        case.edited |= values.keys()

    def correct(self):
        row, case = self.pick()
        number = self.rng.randrange(1, 6)
        as_reference = self.rng.random() < 0.4
        keep_correction(row, variant(number, SEEDS[row.name]), as_reference=as_reference)
        case.own_masks.add(number)
        case.confirmed = number
        if as_reference:
            case.take_reference(number)
            case.is_corrected = True

    def import_mask(self):
        row, case = self.pick()
        case.reader = self.rng.randrange(6)
        reference = None if case.reference is None else variant(case.reference, SEEDS[row.name])
        keep_mask(row, reference, "reader", variant(case.reader, SEEDS[row.name]), None)

    def move(self):
        row, _ = self.pick()
        [other] = set(COHORTS) - {row.cohort}
        if (other, row.name) in self.expected:
            with pytest.raises(InputError, match="two cases"):
                store.move_cases([row.id], other)
        else:
            store.move_cases([row.id], other)
            self.expected[other, row.name] = self.expected.pop((row.cohort, row.name))

    def delete(self):
        row, _ = self.pick()
        delete_cases([row.id])
        del self.expected[row.cohort, row.name]

    def damage(self):
        row, case = self.pick()
        if not case.is_damaged:
            truncate(cases.folder_of(row) / row.files[self.rng.choice(sorted(case.roles))]["stored"])
            case.is_damaged = True

    def back_up_and_restore(self):
        saved = backups.back_up(self.new_folder() / "all.zip")
        assert len(saved.damage) == sum(case.is_damaged for case in self.expected.values())
        self.monkeypatch.setenv("TUMORBOARD_HOME", str(self.new_folder() / "home"))
        backups.restore(self.new_folder() / "all.zip")

    def compare(self):
        rows = store.list_cases()
        assert sorted((row.cohort, row.name) for row in rows) == sorted(self.expected)
        assert {path.name for path in home().glob("cases/*")} == {row.folder for row in rows}
        for row in rows:
            self.compare_case(row, self.expected[row.cohort, row.name], SEEDS[row.name])

    def compare_case(self, row, case, seed):
        details = {column: getattr(row, column) for column in EDITABLE if getattr(row, column)}
        assert details | row.attributes == case.details
        confirmed = variant_of(store.load_mask(row, row.confirmed_mask), seed) if row.confirmed_mask else None
        assert confirmed == case.confirmed
        masks = masks_of(row, seed)
        assert masks.pop("reader", None) == case.reader
        assert set(masks.values()) == case.own_masks
        if case.is_damaged:
            with pytest.raises(DamagedCaseError):
                store.load_case(row)
            return
        loaded = store.load_case(row)
        assert set(loaded.sequences) == case.roles
        for role, scan in loaded.sequences.items():
            assert np.array_equal(scan.data, phantom(seed, 4.0).sequences[role].data)
        assert (variant_of(loaded.reference, seed) if loaded.reference else None) == case.reference


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("RANDOM_WORK_SEEDS", "1"))))
def test_random_work_stores_what_a_simple_model_says(seed, tmp_path, monkeypatch):
    lab = Lab(seed, tmp_path, monkeypatch)
    while lab.done.total() < 60 or len(lab.done) < 8:
        lab.step()
