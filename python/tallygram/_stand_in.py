"""Installing a distribution named `kenlm` whose module is `tallygram.kenlm`.

Its files are written as an installer would write them, so `pip uninstall kenlm` removes it.
"""

import importlib.metadata
import importlib.util
import sysconfig
from pathlib import Path

_VERSION = "0.3.0+tallygram"
_INFO = f"kenlm-{_VERSION}.dist-info"

_MODULE = '''\
"""tallygram's stand-in for kenlm. `pip uninstall kenlm` removes it."""

import sys

import tallygram.kenlm

sys.modules[__name__] = tallygram.kenlm
'''

_METADATA = f"""\
Metadata-Version: 2.1
Name: kenlm
Version: {_VERSION}
Summary: tallygram's stand-in for the kenlm module
Requires-Dist: tallygram
"""


def _is_ours() -> bool:
    try:
        return importlib.metadata.version("kenlm") == _VERSION
    except importlib.metadata.PackageNotFoundError:
        return False


def install() -> Path:
    """Write the distribution into this environment, and return the folder that it is in."""
    other = importlib.util.find_spec("kenlm")
    # A mere folder named kenlm, such as a checkout, has no origin and hides no module.
    if other and other.origin and not _is_ours():
        raise FileExistsError(
            f"another kenlm is installed ({other.origin}); run 'pip uninstall kenlm' first"
        )
    folder = Path(sysconfig.get_path("purelib"))
    files = {
        "kenlm.py": _MODULE,
        f"{_INFO}/METADATA": _METADATA,
        f"{_INFO}/INSTALLER": "tallygram\n",
    }
    files[f"{_INFO}/RECORD"] = "".join(f"{name},,\n" for name in [*files, f"{_INFO}/RECORD"])
    (folder / _INFO).mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder
