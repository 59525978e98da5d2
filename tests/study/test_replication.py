import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from study_factories import BLOCKS, guessing_study, replicate

from irt_rg.config.study import load_study
from irt_rg.data.dataset import MISSING
from irt_rg.errors import InputError
from irt_rg.study.layout import group_names
from irt_rg.study.run import check_study

CONFIGS = Path(__file__).parents[2] / "configs"
SHIPPED = [
    *(CONFIGS / f"{name}.yaml" for name in ("sim1", "sim2", "reading")),
    *CONFIGS.glob("studies/*.yaml"),
]


def assert_rate(events, rate):
    assert abs(events.mean() - rate) <= 4 * np.sqrt(rate * (1 - rate) / events.size)


def test_data_depend_on_the_seed_the_condition_and_the_replication_alone():
    study = guessing_study(conditions={"a": {}, "b": {}})
    rearranged = guessing_study(conditions={"c": {}, "b": {}}, models=["rasch"], replications=9)
    data = replicate(study, "b", 2).fingerprint()
    assert replicate(rearranged, "b", 2).fingerprint() == data
    others = [replicate(study, "a", 2), replicate(study, "b", 1), replicate(study | {"seed": 2}, "b", 2)]
    assert data not in [other.fingerprint() for other in others]


def test_items_are_drawn_once_for_all_conditions_or_anew():
    study = guessing_study(conditions={"a": {}, "b": {"generate": "tm-rt", "persons": 50}})
    first = replicate(study, "a", 1).truth
    assert np.array_equal(replicate(study, "b", 2).truth["b"], first["b"])
    assert not np.array_equal(replicate(study, "a", 2).truth["theta"], first["theta"])
    anew = study | {"draw_items": "each"}
    assert not np.array_equal(replicate(anew, "a", 1).truth["b"], replicate(anew, "a", 2).truth["b"])


def test_simulation_1_has_the_papers_design():
    found = replicate(CONFIGS / "sim1.yaml", "rg")
    test = found.data.test
    assert (found.data.scores.shape, len(test.pages), len(test.testlets)) == ((2000, 30), 22, 4)
    low = np.arange(30) % 10 < 5
    assert_rate(found.guessed[:, low], 0.1)
    assert_rate(found.guessed[:, ~low], 0.2)
    assert_rate(found.data.scores[found.guessed], 0.25)
    assert not replicate(CONFIGS / "sim1.yaml", "no-rg").guessed.any()


def test_groups_guess_at_their_own_rates():
    found = replicate(CONFIGS / "sim2.yaml")
    group = group_names(found.data)
    for percent in (0, 20, 40, 60, 80):
        assert (group == f"{percent}%").sum() == 500
        assert_rate(found.guessed[group == f"{percent}%"], percent / 100)


def test_booklets_have_their_shares_within_each_group():
    booklets = [{"items": ["T1", "T2"], "share": 3}, {"items": ["i01", "i02", "i03", "T1"]}]
    data = replicate(guessing_study(booklets=booklets, groups=["a", "b"])).data
    second = data.scores[:, 0] != MISSING
    assert pd.Series(second).groupby(group_names(data)).sum().tolist() == [25, 25]
    assert (data.scores[second, 6:] == MISSING).all()
    assert (data.scores[:, 3:6] != MISSING).all()
    assert np.array_equal(np.isnan(data.seconds)[:, data.test.item_page], data.scores == MISSING)
    assert data.response_columns["position"][~second][0, 3:].tolist() == [0, 0.25, 0.5, 0.75, 1]


def test_random_orders_keep_testlets_together_and_guessing_follows_the_position():
    found = replicate(
        guessing_study(
            {"pi": None, "mu_pi": 0, "sd_pi": 0, "delta": 2},
            persons=4000,
            test={"options": 4, "blocks": BLOCKS, "order": "random"},
            generate={"guess_covariates": "~ position", "priors": {"untimed_pi_sd": 1e-9}},
        )
    )
    rank = (found.data.response_columns["position"] * 7).round()
    assert (np.sort(rank, axis=1) == np.arange(8)).all()
    assert (np.diff(rank[:, 3:6]) == 1).all()
    assert_rate(rank[:, 0] == 0, 1 / 5)
    assert_rate(found.guessed[rank == 0], 1 / (1 + np.e))
    assert_rate(found.guessed[rank == 7], np.e / (1 + np.e))


def test_pages_go_missing_at_the_stated_rate():
    assert_rate(np.isnan(replicate(guessing_study(missing=0.3)).data.seconds), 0.3)


def test_values_by_label_and_draws_outside_the_range():
    truth = {"pi": {"T1": 0.3, "i05": 0.4, "others": 0}, "alpha": {"normal": {"mean": 0.5, "sd": 3}}}
    values = replicate(guessing_study(truth)).truth
    assert values["pi"].tolist() == [0, 0, 0, 0.3, 0.4, 0.3, 0, 0]
    assert (values["alpha"] > 0).all()


@pytest.mark.parametrize(
    ("truth", "changes", "message"),
    [
        ({"rho": None}, {}, "lacks rho"),
        ({"a": 1}, {}, "no condition generates from `truth.a`"),
        ({"mu_pi": -2, "sd_pi": 1}, {}, "`truth.pi` cannot be given"),
        ({"pi": 10}, {}, "`truth.pi` must be from 0 to 1, but gives 10"),
        ({"pi": [0.1, 0.2]}, {}, "lists 2 values where 8 are needed"),
        ({"pi": {"T1": 0.1}}, {}, "no value for i01"),
        ({"b": {"cycle": ["easy"]}}, {}, "numbers only"),
        ({"beta": 4000}, {}, "logarithms of seconds"),
        (
            {"var_zeta": 1, "rho": 0.9, "rho_theta_zeta": 0.9, "rho_tau_zeta": -0.9},
            {"generate": {"guessing": "both"}},
            "impossible together",
        ),
        ({}, {"generate": "no-rt"}, "model mtm-rg: The model needs response times"),
        ({}, {"test": {"blocks": BLOCKS}}, "give `test.options`"),
        ({}, {"booklets": [{"items": ["T9"]}]}, "unknown item or testlet 'T9'"),
        ({}, {"booklets": [{"items": ["T1"]}]}, "No booklet holds i01"),
        ({}, {"booklets": [{"items": ["i07"]}]}, "part of the page T2"),
        ({}, {"persons": 10**9}, "over the limits"),
        ({}, {"groups": {"a": 1, "b": 1e6}}, "leave a group or a booklet empty"),
    ],
)
def test_a_fault_is_found_before_any_fit(truth, changes, message):
    with pytest.raises(InputError, match=re.escape(message)):
        check_study(load_study(guessing_study(truth, **changes)))


def test_more_workers_than_the_memory_allows_are_refused_with_the_estimate():
    with pytest.raises(InputError, match=r"--workers 1000000 needs about [\d,.]+ GB"):
        check_study(load_study(guessing_study()), ["base"], workers=10**6)


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_shipped_studies_generate_data_for_all_their_models(path):
    assert all("confounded" in warning for warning in check_study(load_study(path)))
