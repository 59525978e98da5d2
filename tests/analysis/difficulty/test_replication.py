from pathlib import Path

import pandas as pd

import irt_rg

TERAO = Path(__file__).parents[3] / "configs" / "terao.yaml"


def test_teraos_design_has_the_papers_degrees_of_freedom(tmp_path):
    out = tmp_path / "terao"
    irt_rg.simulate(TERAO, out, replications=2, condition=["exact,persons=150"], workers=1, figures=False)
    recovery = pd.read_csv(out / "recovery.csv")
    df = recovery[recovery["parameter"] == "lr_df"].set_index("label")["mean"]
    assert df.to_dict() == {"null-rasch": 23, "null-lltm": 8, "lltm-rasch": 15}
    effects = recovery[recovery["parameter"] == "eta"]
    assert effects["replications"].tolist() == [2] * 18  # of the LLTM, and with the items as random
    assert effects[["bias", "coverage", "power"]].notna().all(axis=None)
