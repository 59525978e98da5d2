import numpy as np
import pytest
from factories import ALL_KINDS, simulate
from known_posterior import known_posterior, with_data

from irt_rg.analysis.model_fit.residuals import PERSON_LEVEL, item_and_person_fit

LAYOUT = [(1,)] * 30 + [(1, 1, 1), (3,), (1, 2)]


@pytest.fixture(scope="module")
def simulated():
    return simulate(2000, LAYOUT, missing=0.1, truth={"b": np.linspace(-2.5, 2.5, 39)})


@pytest.mark.parametrize("settings", [{}, ALL_KINDS, ALL_KINDS | {"omissions": "wrong"}])
def test_the_true_model_fits(settings):
    simulated = simulate(2000, LAYOUT, missing=0.1, truth={"b": np.linspace(-2.5, 2.5, 39)}, **settings)
    items, persons = item_and_person_fit(known_posterior(simulated.model, simulated.truth))
    assert not items["flagged"].any()
    assert items["z"].mean() == pytest.approx(0, abs=4 / np.sqrt(39))
    assert items["z"].std() == pytest.approx(1, abs=4 / np.sqrt(2 * 39))
    assert persons["lz"].std() == pytest.approx(1, abs=4 / np.sqrt(2 * 2000))
    assert persons["time_mean_square"].mean() == pytest.approx(1, abs=4 * persons["time_mean_square"].sem())
    for p in ("score_p", "time_p"):
        assert (persons[p] < PERSON_LEVEL).mean() < PERSON_LEVEL + 4 * np.sqrt(0.05 * 0.95 / 2000)


def test_a_miskeyed_item_and_odd_persons_are_flagged(simulated):
    scores, seconds = simulated.model.data.scores.copy(), simulated.model.data.seconds.copy()
    scores[:, 20] = np.where(scores[:, 20] < 0, -1, 1 - scores[:, 20])
    scores[0] = simulated.truth["b"] > 0  # right on only the hard items
    seconds[1, ::3] *= 20
    scores[2], seconds[2] = -1, np.nan
    model = with_data(simulated.model, scores=scores, seconds=seconds)
    items, persons = item_and_person_fit(known_posterior(model, simulated.truth))
    assert list(items["item"][items["flagged"]]) == ["i21"] and items["infit"][20] > 1
    assert persons["score_p"].idxmin() == 0 and persons["time_p"].idxmin() == 1
    assert persons.iloc[2, 1:].isna().all()
