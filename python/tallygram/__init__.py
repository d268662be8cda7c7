"""Fast n-gram language models: train, score, predict and sample.

`tallygram.kenlm` stands in for the `kenlm` module, and `tallygram.spark` works on a cluster.
"""

from ._native import (
    VERSION,
    Counts,
    Model,
    compare,
    count,
    filter_corpus,
    load,
    mix,
    train,
    train_to_file,
)
from ._types import (
    CountOptions,
    EstimateOptions,
    Filtered,
    FilterOptions,
    Ids,
    LoadOptions,
    Metrics,
    Outcome,
    SmoothingOptions,
    Source,
    TextOptions,
    TrainOptions,
)
from ._views import Comparison, Explanation, Table

__version__ = VERSION
__all__ = [
    "Comparison",
    "CountOptions",
    "Counts",
    "EstimateOptions",
    "Explanation",
    "FilterOptions",
    "Filtered",
    "Ids",
    "LoadOptions",
    "Metrics",
    "Model",
    "Outcome",
    "SmoothingOptions",
    "Source",
    "Table",
    "TextOptions",
    "TrainOptions",
    "compare",
    "count",
    "filter_corpus",
    "load",
    "mix",
    "train",
    "train_to_file",
]
