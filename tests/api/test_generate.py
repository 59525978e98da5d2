import numpy as np
import pandas as pd
import pytest
from study_factories import guessing_study, replicate

import irt_rg

STUDY = guessing_study(groups=["z", "a"], conditions={"few": {"persons": 50}, "many": {}}, missing=0.1)


def test_a_number_gives_that_replication_of_the_study_and_a_fit_reads_the_same_data():
    data, expected = irt_rg.generate(STUDY, 3, condition="few"), replicate(STUDY, "few", 3)
    read = irt_rg.check(**data.inputs).data
    assert (read.persons, read.test.pages) == (expected.data.persons, expected.data.test.pages)
    np.testing.assert_array_equal(read.test.item_testlet, expected.data.test.item_testlet)
    np.testing.assert_array_equal(read.scores, expected.data.scores)
    np.testing.assert_array_equal(read.seconds, expected.data.seconds)
    np.testing.assert_array_equal(data.guessed, expected.guessed)
    assert (data.truth["rho"], data.truth["pi"]["i02"]) == (0.2, 0.2)
    assert data.truth["theta"].index.equals(data.responses.index)


def test_a_design_needs_no_methods_and_keeps_its_items_across_seeds():
    design = {key: STUDY[key] for key in ("persons", "test", "generate", "truth")}
    first, second = (irt_rg.generate(design, np.random.default_rng(seed)) for seed in (1, 2))
    pd.testing.assert_series_equal(first.truth["b"], second.truth["b"])
    assert not first.responses.equals(second.responses)


def test_one_of_several_conditions_must_be_named():
    with pytest.raises(irt_rg.InputError, match="Give `condition`: 'few', 'many'"):
        irt_rg.generate(STUDY, 1)
