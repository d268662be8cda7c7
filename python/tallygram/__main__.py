"""The `tallygram` command."""

import signal
import sys

from ._native import run_command


def main() -> int:
    """Run the command line on `sys.argv`, and return its exit code."""
    # Python's own handler would hold Ctrl-C back until the command had finished.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return run_command(sys.argv)


if __name__ == "__main__":
    sys.exit(main())
