# shellcheck shell=bash disable=SC2034 # The scripts that source this use its variables.
# Finding a Python, and making environments from conda-forge without root. install-libtorch.sh and a
# checkout's set-up share this.

data=${XDG_DATA_HOME:-$HOME/.local/share}/tensorbench
oldest_glibc=2.28

say() { printf 'tensorbench: %s\n' "$*" >&2; }

# find_python OLDEST [NEWEST]: prints a Python 3 of those minor versions that can make a virtual environment.
find_python() {
    local python check="import sys, ensurepip; sys.exit(not $1 <= sys.version_info[1] <= ${2:-999})"
    # The system's interpreter outlives whichever environment is active now. RHEL's python3 is too old,
    # and its newer ones have names such as python3.12.
    for python in /usr/bin/python3 python3 python3.{14..8} "$data"/{python,toolchain}/bin/python \
        "${TENSORBENCH_PYTHON:-python}"; do
        if "$python" -c "$check" 2>/dev/null; then
            command -v "$python"
            return
        fi
    done
    return 1
}

# create_environment FOLDER PACKAGE...
create_environment() (
    export CONDA_OVERRIDE_GLIBC=$oldest_glibc
    for conda in micromamba mamba conda; do
        if command -v "$conda" >/dev/null; then
            "$conda" create --quiet --yes --override-channels --channel conda-forge --prefix "$@" >&2
            return
        fi
    done
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    if ! python=$(find_python 8); then
        say "conda-forge's packages need micromamba or conda, or else Python 3.8 or newer with venv" \
            "(Debian, Ubuntu: python3-venv; RHEL 8: python3.12). Install one of them."
        return 1
    fi
    "$python" -m venv "$scratch"
    "$scratch/bin/python" -m pip install --quiet py-rattler==0.25.0 >&2
    "$scratch/bin/python" "$(dirname "${BASH_SOURCE[0]}")/create.py" "$@" >&2
)
