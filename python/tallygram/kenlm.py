"""A stand-in for the `kenlm` module: `import tallygram.kenlm as kenlm`.

It reads ARPA files and tallygram's native files, but not KenLM's binary files.
"""

import sys
from dataclasses import dataclass
from enum import IntEnum

from ._native import FullScoreReturn, State
from ._native import KenlmModel as Model

__all__ = [
    "ARPALoadComplain",
    "Config",
    "FullScoreReturn",
    "LanguageModel",
    "LoadMethod",
    "Model",
    "State",
    "register",
]

LanguageModel = Model


class LoadMethod(IntEnum):
    """How a native file is opened. `LAZY` skips verifying it, and the others are all alike."""

    LAZY = 0
    POPULATE_OR_LAZY = 1
    POPULATE_OR_READ = 2
    READ = 3
    PARALLEL_READ = 4


class ARPALoadComplain(IntEnum):
    """Accepted and without effect, since loading prints nothing."""

    ALL = 0
    EXPENSIVE = 1
    NONE = 2


@dataclass
class Config:
    """Settings for `Model`. Only `load_method` has an effect."""

    load_method: int = LoadMethod.POPULATE_OR_READ
    show_progress: bool = True
    arpa_complain: int = ARPALoadComplain.ALL


def register() -> None:
    """Make `import kenlm` give this module, in this process and those forked from it.

    Call it before importing a library that imports `kenlm` itself. It raises `RuntimeError` if
    the real module is imported already, because that library would go on using it.
    """
    this = sys.modules[__name__]
    if sys.modules.setdefault("kenlm", this) is not this:
        raise RuntimeError(
            "kenlm is imported already; call tallygram.kenlm.register() before importing it "
            "or any library that uses it"
        )
