"""The three-category responses of the verbal aggression data, against marginal ML in R."""

import numpy as np
import pytest

import irt_rg

# b and the first step by tam.mml(irtmodel = "PCM2") of TAM 4.3.25, whose variance is 0.934;
# then a, b and the first step by mirt(itemtype = "gpcm") of mirt 1.46.1.
IN_R = {
    "S1DoCurse": [-0.176, -0.353, 1.184, -0.158, -0.386],
    "S1DoScold": [0.352, -0.211, 1.565, 0.301, -0.307],
    "S1DoShout": [1.17, -0.025, 0.917, 1.245, 0.005],
    "S1WantCurse": [-0.253, -0.168, 0.783, -0.294, -0.109],
    "S1WantScold": [0.14, -0.01, 1.011, 0.147, -0.028],
    "S1WantShout": [0.629, -0.313, 0.831, 0.713, -0.299],
    "S2DoCurse": [-0.005, -0.18, 1.158, 0.002, -0.23],
    "S2DoScold": [0.68, -0.221, 1.536, 0.573, -0.312],
    "S2DoShout": [1.589, 0.035, 1.169, 1.489, -0.053],
    "S2WantCurse": [-0.499, -0.472, 0.871, -0.546, -0.491],
    "S2WantScold": [0.085, -0.119, 0.919, 0.095, -0.105],
    "S2WantShout": [0.545, -0.048, 0.873, 0.599, -0.004],
    "S3DoCurse": [1.047, -0.633, 0.883, 1.143, -0.665],
    "S3DoScold": [1.861, -0.349, 1.228, 1.695, -0.399],
    "S3DoShout": [2.919, -0.164, 0.973, 2.998, -0.165],
    "S3WantCurse": [0.438, -0.565, 0.645, 0.589, -0.645],
    "S3WantScold": [1.343, -0.526, 1.017, 1.347, -0.536],
    "S3WantShout": [1.987, -0.494, 0.865, 2.19, -0.494],
    "S4DoCurse": [0.263, -0.489, 0.925, 0.282, -0.505],
    "S4DoScold": [0.988, -0.338, 1.207, 0.912, -0.371],
    "S4DoShout": [2.031, -0.037, 0.899, 2.182, 0.011],
    "S4wantCurse": [0.052, -0.61, 0.74, 0.065, -0.68],
    "S4WantScold": [0.912, -0.251, 1.111, 0.877, -0.283],
    "S4WantShout": [1.292, -0.015, 0.686, 1.646, 0.177],
}


@pytest.mark.parametrize(
    ("slopes", "columns"), [(False, {"b": 0, "step": 1}), (True, {"a": 2, "b": 3, "step": 4})]
)
def test_estimates_are_those_of_tam_and_mirt(real_data, slopes, columns):
    data = {
        "responses": str(real_data / "verbagg" / "VerbAgg.csv"),
        "long": {"item": "item", "response": "resp"},
        **{"correct": ["yes"], "partial": ["perhaps"], "incorrect": ["no"], "partial_credit": True},
    }
    model = {"name": "rasch", "discrimination": slopes}
    fit = irt_rg.fit({"data": data, "model": model}, engine="native", chains=2, workers=1, quiet=True)
    draws, known = fit.posterior.stacked(), np.array([IN_R[item] for item in fit.items["item"]])
    draws["step"] = draws["step"][:, ::2]
    # Four Monte Carlo errors of a median, at an ESS of 400, are 0.25 SD. The priors may add as much again.
    for name, column in columns.items():
        distance = (np.median(draws[name], axis=0) - known[:, column]) / draws[name].std(axis=0)
        print(name, np.abs(distance).max(), np.abs(np.median(draws[name], axis=0) - known[:, column]).max())
        assert np.abs(distance).max() < 0.5, name
    if not slopes:
        print(np.median(draws["var_theta"]), draws["var_theta"].std())
        assert np.median(draws["var_theta"]) == pytest.approx(0.934, abs=0.5 * draws["var_theta"].std())
