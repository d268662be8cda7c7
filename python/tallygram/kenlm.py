"""A stand-in for the `kenlm` module: `import tallygram.kenlm as kenlm`.

It reads ARPA files, KenLM's binaries and tallygram's native files. After
`python -m tallygram.kenlm install`, `import kenlm` gives it in every process of the environment.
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


def _main() -> None:
    import argparse

    from . import _stand_in

    parser = argparse.ArgumentParser(
        prog="python -m tallygram.kenlm",
        description="Make `import kenlm` give tallygram's stand-in in this environment.",
        epilog="'pip uninstall kenlm' undoes it.",
    )
    parser.add_argument("action", choices=["install"])
    parser.parse_args()
    try:
        print(f"installed the stand-in for kenlm in {_stand_in.install()}")
    except OSError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    _main()
