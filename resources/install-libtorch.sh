#!/usr/bin/env bash
# install-libtorch.sh VERSION [--repair]
# Installs that release of PyTorch, whose wheel holds LibTorch, and the libraries of requirements.txt, for
# this user. This finds a Python and makes the environment; torch_setup/ chooses the build and installs it.
set -euo pipefail
: "${1:?usage: install-libtorch.sh VERSION [--repair]}"
venv=${XDG_DATA_HOME:-$HOME/.local/share}/tensorbench/venv

# Prints the first Python that is new enough and can make a virtual environment.
find_python() {
    local python
    # The system's interpreter outlives whichever environment is active now. RHEL's python3 is too old,
    # and its newer ones have names such as python3.12.
    for python in /usr/bin/python3 python3 python3.{14..10} "${TENSORBENCH_PYTHON:-python}"; do
        if "$python" -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
            echo "$python"
            return
        fi
    done
    return 1
}

mkdir -p "$venv"
exec 9>"$venv/lock"
flock 9

python=$(find_python) || python=
if ! "$venv/bin/python" -m pip --version >/dev/null 2>&1; then
    if [[ -z $python ]]; then
        echo "tensorbench: Python 3.10 or newer with venv is needed (Debian: python3-venv; RHEL: python3.12)." >&2
        exit 1
    fi
    "$python" -m venv "$venv"
fi
"${python:-$venv/bin/python}" -B "$(dirname "${BASH_SOURCE[0]}")/torch_setup/install.py" "$venv" "$@"
