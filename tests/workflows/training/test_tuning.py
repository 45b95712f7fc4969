from dataclasses import replace

import numpy as np
import pytest

from engine.errors import InputError
from engine.learning.search import Span, suggest
from engine.workflows.training.search import tune_model
from engine.workflows.training.store import TrainingRequest, best_request, list_runs
from tests.support import store_phantoms, tiny_settings

REQUEST = TrainingRequest("cnn", "phantoms", changes={**tiny_settings("cnn"), "recipe.epochs": 2})


def test_the_search_closes_in_on_a_known_optimum():
    trials = []
    for _ in range(12):
        values = suggest({"rate": Span(1e-6, 1, logarithmic=True)}, trials, 0)
        trials.append({"values": values, "score": -abs(np.log10(values["rate"]) + 2)})
    assert np.median([trial["score"] for trial in trials[6:]]) > -0.6  # by chance it would be -1.5


@pytest.mark.slow
def test_a_search_sweeps_the_papers_rates_and_can_be_extended(tmp_path):
    store_phantoms(tmp_path)
    tune_model(REQUEST, 2)
    extended, whole = tune_model(REQUEST, 5), tune_model(replace(REQUEST, name="whole"), 5)
    assert extended.done == whole.done == list_runs("searches")["whole"].done
    assert [trial["values"]["recipe.learning_rate"] for trial in whole.done[:4]] == [0.02, 0.1, 0.01, 0.005]
    assert [trial["only_rate_changed"] for trial in whole.done] == [True] * 4 + [False]
    assert {len(trial["curve"]) for trial in whole.done} == {2}

    best = best_request(whole)
    assert max(whole.done, key=lambda trial: trial["score"])["values"].items() <= best.changes.items()
    assert "recipe.epochs" not in best.changes
    with pytest.raises(InputError, match="with other settings or cases"):
        tune_model(replace(REQUEST, seed=1), 6)
