"""Reading data: for a fit, for new persons on a calibrated test, and for new items."""

from collections.abc import Mapping

from irt_rg.config.fit import FitConfig
from irt_rg.data.covariates import Wanted
from irt_rg.data.dataset import Dataset
from irt_rg.data.features import load_new_items
from irt_rg.data.new_persons import load_new_persons
from irt_rg.data.reader import Reader
from irt_rg.data.table import Source

__all__ = ["load_dataset", "load_new_items", "load_new_persons"]


def load_dataset(
    config: FitConfig, frames: Mapping[str, Source] | None = None, *, read_times: bool = True
) -> Dataset:
    """The data that `config` describes, checked. Times are kept whether or not its model uses them.

    `frames` replace files. Their keys are responses, times, items, persons, features, time_features and
    discrimination_features. Of the columns that describe persons or responses, only those are kept that the
    model's formulas name.
    """
    return Reader(config, frames or {}, Wanted.by(config.model)).read(read_times)
