"""Fast n-gram language models: train, score, predict and sample.

`tallygram.kenlm` stands in for the `kenlm` module, and `tallygram.spark` works on a cluster.
"""

from ._native import VERSION, Model, compare, count, load, mix, train, train_to_file
from ._types import CountOptions, Metrics, Outcome, Source, TextOptions, TrainOptions

__version__ = VERSION
__all__ = [
    "CountOptions",
    "Metrics",
    "Model",
    "Outcome",
    "Source",
    "TextOptions",
    "TrainOptions",
    "compare",
    "count",
    "load",
    "mix",
    "train",
    "train_to_file",
]
