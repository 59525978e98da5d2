import numpy as np
import pytest
from scipy.special import expit
from study_factories import guessing_study, replicate

from irt_rg.study.classification import classification, tally_guesses


def test_measures_from_the_tally_match_those_from_the_responses():
    replication = replicate(guessing_study(groups=["a", "b"]))
    guessed = replication.guessed
    probability = expit(np.random.default_rng(0).normal(3 * guessed - 2, 2))
    rows = classification(tally_guesses(replication, probability))
    assert [(row["group"], row["format"]) for row in rows] == [
        *(("all", form) for form in ("all", "all/page", "independent", "one/page")),
        *((group, "all") for group in "ab"),
    ]
    flagged, found = probability > 0.5, rows[0]
    assert found["sensitivity"] == pytest.approx(flagged[guessed].mean())
    assert found["specificity"] == pytest.approx(1 - flagged[~guessed].mean())
    assert found["precision"] == pytest.approx(guessed[flagged].mean())
    assert found["brier"] == pytest.approx(((probability - guessed) ** 2).mean())
    assert found["auc"] == pytest.approx(
        (probability[guessed][:, None] > probability[~guessed]).mean(), abs=1e-3
    )
    assert rows[-1]["true_rate"] == pytest.approx(guessed[100:].mean())


def test_without_guesses_there_is_a_specificity_and_no_sensitivity():
    replication = replicate(guessing_study({"pi": 0}))
    probability = np.resize([0.0, 0.0, 0.0, 1.0], replication.guessed.shape)
    found = classification(tally_guesses(replication, probability))[0]
    assert found["specificity"] == 0.75
    assert np.isnan([found["sensitivity"], found["auc"]]).all()
