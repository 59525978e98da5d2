import numpy as np
import pandas as pd
import pytest

from irt_rg.study.person_recovery import person_recovery


def test_groups_are_measured_alone_and_pooled_in_their_order():
    persons = pd.DataFrame(
        {
            "theta_true": [0, 1, 0, 1, 0, 1],
            "theta": [0, 1, 1, 2, 1, 0],
            "theta_sd": [0.1, 0.1, 0.2, 0.2, 0.6, 0.6],
            "group": ["z", "z", "m", "m", "a", "a"],
        }
    )
    table = pd.DataFrame(person_recovery(persons)).set_index("group")
    assert table.index.tolist() == ["z", "m", "a", "z to m", "all"]
    assert table["correlation"].iloc[:4].tolist() == pytest.approx([1, 1, -1, np.sqrt(0.5)])
    assert table["bias"].tolist() == pytest.approx([0, 1, 0, 0.5, 1 / 3])
    assert table["se"].tolist() == pytest.approx([0.1, 0.2, 0.6, 0.15, 0.3])
    assert table["coverage"].iloc[:3].tolist() == [1, 0, 1]
