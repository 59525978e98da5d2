"""The MTM-RG as printed, run through JAGS: the baseline that both engines are measured against."""

import time
from pathlib import Path

from common import MONITORED, ROOT, SCALARS, simulation_1  # isort: skip

import numpy as np
from factories import FLAT_PI

from irt_rg.config.model import ModelSettings
from irt_rg.data.dataset import MISSING, NONE
from irt_rg.model.specification import Model, Values
from irt_rg.model.start import starting_values

CODE = Path(__file__).with_name("mtm_rg_printed.jags")
CACHE = ROOT / "results" / "benchmarks" / "jags_printed_2000.npz"


def sample_printed(model: Model, burn_in: int, iterations: int, seed: int = 1) -> tuple[Values, float]:
    """One chain's draws of the item and population parameters, and the CPU seconds of its kept iterations.

    `model` may have any layout and missing data, but must be the paper's MTM-RG with the paper's priors,
    save that of var_gamma.
    """
    import pyjags

    printed = ModelSettings(name="mtm-rg", priors=FLAT_PI | {"var_gamma": model.priors.var_gamma})
    if model.settings != printed or len(model.testlet_effects) < 2:
        raise ValueError("the printed model is the MTM-RG with both testlet effects and a flat prior of pi")
    inits = _inits(model, seed) | {".RNG.name": "base::Mersenne-Twister", ".RNG.seed": seed}
    chain = pyjags.Model(file=CODE, data=_data(model), init=inits, chains=1, adapt=0, progress_bar=False)
    chain.update(burn_in)
    started = time.process_time()
    raw = chain.sample(iterations, list(MONITORED))
    seconds = time.process_time() - started
    return {name: raw[name][0, :, 0] if name in SCALARS else raw[name][..., 0].T for name in raw}, seconds


def printed_baseline() -> tuple[Values, float]:
    """`sample_printed` on `simulation_1(seed=101)`, 2000 x 30. It takes several minutes, so is kept."""
    if not CACHE.exists():
        draws, seconds = sample_printed(simulation_1(seed=101).model, burn_in=300, iterations=1500)
        CACHE.parent.mkdir(parents=True, exist_ok=True)
        np.savez(CACHE, seconds=seconds, **draws)
    with np.load(CACHE) as saved:
        return {name: saved[name] for name in MONITORED}, float(saved["seconds"])


def _data(model: Model) -> dict:
    test, data, prior = model.test, model.data, model.priors.var_gamma.inverse_gamma
    gamma, lambda_ = model.testlet_effects["gamma"], model.testlet_effects["lambda"]
    return {
        "n_persons": model.n_persons,
        "n_items": len(test.items),
        "n_pages": len(test.pages),
        "n_gamma": len(gamma.testlets),
        "n_lambda": len(lambda_.testlets),
        "y": np.ma.masked_equal(data.scores, MISSING),
        "log_time": np.ma.masked_invalid(np.log(data.seconds)),
        "chance": test.chance,
        "item_testlet": gamma.item_column - NONE + 1,
        "page_testlet": lambda_.page_column - NONE + 1,
        "page_item": np.unique(test.item_page, return_index=True)[1] + 1,
        "is_page_of_one": test.page_size == 1,
        "pages_of_one": np.flatnonzero(test.page_size == 1) + 1,
        "gamma_prior": np.array([prior.shape, prior.scale]),
        "zero": np.zeros(2),
        "identity": np.eye(2),
    }


def _inits(model: Model, seed: int) -> dict:
    start = starting_values(model, np.random.default_rng(seed))
    return {
        **{name: start[name] for name in ("b", "pi", "beta", "alpha", "beta0", "alpha0")},
        "trait": np.column_stack([start["theta"], start["tau"]]),
        "precision": np.diag([1 / start["var_theta"], 1 / start["var_tau"]]),
        "precision_gamma": 1 / start["var_gamma"],
        "precision_lambda": 1 / start["var_lambda"],
    }


if __name__ == "__main__":
    print(f"{printed_baseline()[1]:.0f} CPU seconds of sampling, kept in {CACHE}")
