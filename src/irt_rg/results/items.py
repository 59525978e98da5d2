"""The table of items, for reading: each item with its page's and its testlet's estimates beside its own."""

import numpy as np
import pandas as pd

from irt_rg.data.dataset import MISSING
from irt_rg.results.result import Posterior

FROM_TIMES = "from times and responses"
FROM_RESPONSES = "from responses only"


def item_table(posterior: Posterior) -> pd.DataFrame:
    """items.csv."""
    model, test = posterior.model, posterior.model.test
    responses = (model.data.scores != MISSING).sum(axis=0)
    share = 1 / np.where(responses > 0, responses, np.nan)
    table: dict[str, object] = {
        "item": test.items,
        "testlet": np.array([*test.testlets, ""], object)[test.item_testlet],  # NONE indexes the last
        "page": np.array(test.pages, object)[test.item_page],
        "options": ["" if np.isnan(k) else "open" if np.isinf(k) else f"{k:.0f}" for k in test.options],
        "responses": responses,
        "proportion_correct": (model.data.scores == 1).sum(axis=0) * share,
    }
    rows = dict.fromkeys(("b", "a"), np.arange(len(test.items)))
    rows |= dict.fromkeys(("beta", "alpha"), test.item_page) | {"pi": rows["b"]}
    for name, index in rows.items():
        if name in posterior.draws:
            estimates = posterior.summary[posterior.summary["parameter"] == name].iloc[index]
            table |= {name: estimates["mean"].to_numpy(), f"{name}_sd": estimates["sd"].to_numpy()}
            if name == "pi":
                table |= {f"pi_{end}": estimates[end].to_numpy() for end in ("q2.5", "q97.5")}
    if posterior.guess_probability is not None:
        answered = posterior.guess_probability * (model.cells.score != MISSING)
        table["guessed"] = np.bincount(model.cells.item, answered, len(test.items)) * share
        table["pi_source"] = np.where(model.informed_items, FROM_TIMES, FROM_RESPONSES)
    for name, effect in model.testlet_effects.items():
        ratios = posterior.draws[f"ratio_{name}"].mean(axis=(0, 1))
        table[f"ratio_{name}"] = np.append(ratios, np.nan)[effect.item_column]
    return pd.DataFrame(table)
