"""Whether the booklets of a test share enough to be put on one scale."""

import numpy as np
from numpy.typing import NDArray

from irt_rg.config.model import ModelSettings
from irt_rg.data.dataset import MISSING, Dataset
from irt_rg.errors import InputError
from irt_rg.model.designs import item_design
from irt_rg.model.rank import dependence
from irt_rg.model.specification import Model
from irt_rg.text import listing


def check_linking(model: Model) -> list[str]:
    """Refuse sets of items that no person connects, unless features without a residual do."""
    group = linked_groups(model.data.scores != MISSING)
    labels = np.unique(group[group >= 0])
    if len(labels) < 2:
        return []
    items = np.array(model.test.items, object)
    sets = "; ".join(f"({listing(items[group == label], 3)})" for label in labels[:4])
    sets += "; ..." if len(labels) > 4 else ""
    fault = f"The items fall into {len(labels)} booklets that share no items: {sets}."
    if features_link(model.data, model.settings, group):
        return [f"{fault} Only the features link them."]
    if model.settings.population == "one":
        return []
    raise InputError(
        f"{fault} Their difficulties cannot be told from their takers' abilities. Add the common items, "
        "check that these have one name in every booklet, or fit each booklet apart with `test.include`. "
        "If the booklets were dealt at random, set `model.population: one`."
    )


def features_link(data: Dataset, settings: ModelSettings, group: NDArray[np.intp]) -> bool:
    """Whether exact features cannot shift one `group` of items against the rest, as a mean could."""
    if not settings.features or settings.residual:
        return False
    design, answered = item_design(data, settings, "b"), group >= 0
    matrix, booklets = design.matrix[answered], group[answered, None] == np.unique(group[answered])
    own = len(dependence(np.column_stack([matrix, np.ones(len(matrix))])))
    return not design.groupings and len(dependence(np.column_stack([matrix, booklets]))) == own


def linked_groups(answered: NDArray[np.bool_]) -> NDArray[np.intp]:
    """For each item, a label shared by all that a chain of persons links to it; -1 if nobody answered."""
    group = np.where(answered.any(axis=0), 0, -1)
    waiting = group == 0
    unvisited = np.ones(len(answered), bool)
    label = 0
    while waiting.any():
        reached = np.arange(len(group)) == np.argmax(waiting)
        while reached.any():
            group[reached], waiting[reached] = label, False
            takers = unvisited & answered[:, reached].any(axis=1)
            unvisited[takers] = False
            reached = waiting & answered[takers].any(axis=0)
        label += 1
    return group
