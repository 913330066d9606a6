# SPDX-License-Identifier: GPL-3.0-or-later
"""Starts the Python engine: `python run_engine.py transformers|timm|SCRIPT`.

This is a file and not `python -m`, which would import modules from the user's current folder.
"""

import sys

from tensorbench.engine.server import serve

if __name__ == "__main__":
    serve(sys.argv[1])
