"""The entry of `wattlens serve`. The order of its imports matters, so they are inside the function."""

import os
import sys


def serve() -> None:
    """Speaks LSP on standard input and output until the client leaves."""
    _forget_current_folder()
    from wattlens.lsp.process import WorkerProcess

    # Importing pygls and importing the analysis each take most of a second, so they run side by side.
    first_process = WorkerProcess()
    from wattlens.lsp.handlers import run

    run(first_process)


def _forget_current_folder() -> None:
    """Editors start servers in the workspace, and `python -m` would import from there."""
    here = os.path.realpath(os.curdir)
    installed_in = os.path.realpath(os.path.join(__file__, "../../.."))
    if here != installed_in:
        sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != here]
