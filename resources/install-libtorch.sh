#!/usr/bin/env bash
# install-libtorch.sh VERSION [--repair]
# Installs that release of PyTorch, whose wheel holds LibTorch, and the libraries of requirements.txt, for
# this user. This finds a Python and makes the environment; torch_setup/ chooses the build and installs it.
set -euo pipefail
: "${1:?usage: install-libtorch.sh VERSION [--repair]}"
resources=$(dirname "${BASH_SOURCE[0]}")
# shellcheck source=resources/conda_forge/environments.sh
source "$resources/conda_forge/environments.sh"
venv=$data/venv
# The minor versions of Python 3 that PyTorch and all of requirements.txt have wheels for.
oldest_python=11 newest_python=14

mkdir -p "$venv"
exec 9>"$venv/lock"
flock 9

python=$(find_python "$oldest_python" "$newest_python") || python=
if pip_version=$("$venv/bin/python" -m pip --version 2>/dev/null); then
    if [[ $pip_version =~ \(python\ 3\.([0-9]+)\) ]] && ((BASH_REMATCH[1] < oldest_python)); then
        say "$venv has Python 3.${BASH_REMATCH[1]}, and its libraries need 3.$oldest_python." \
            "Remove that folder, and run this again."
        exit 1
    fi
else
    if [[ -z $python ]]; then
        say "There is no Python 3.$oldest_python to 3.$newest_python with venv." \
            "Installing 3.12 from conda-forge in $data/python (a download of about 50 MB)."
        rm -rf "$data/python"
        create_environment "$data/python" python=3.12
        python=$data/python/bin/python
    fi
    "$python" -m venv "$venv"
fi
"${python:-$venv/bin/python}" -B "$resources/torch_setup/install.py" "$venv" "$@"
