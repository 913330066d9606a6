#!/usr/bin/env bash
# Installs the given release of PyTorch, whose wheel holds LibTorch with CUDA, and the libraries of
# requirements.txt, for this user.
set -euo pipefail
version=${1:?usage: install-libtorch.sh VERSION}
venv=${XDG_DATA_HOME:-$HOME/.local/share}/tensorbench/venv
requirements=$(dirname "${BASH_SOURCE[0]}")/requirements.txt

mkdir -p "$venv"
exec 9>"$venv/lock"
flock 9

if ! "$venv/bin/python" -m pip --version >/dev/null 2>&1; then
    # The system's interpreter outlives whichever environment is active now.
    for python in /usr/bin/python3 python3 ""; do
        if [[ -z $python ]]; then
            echo "tensorbench: Python 3.10 or newer with venv is needed (Debian: python3-venv)." >&2
            exit 1
        fi
        if "$python" -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
            "$python" -m venv "$venv"
            break
        fi
    done
fi

if [[ -e $venv/torch-$version.installed ]]; then
    echo "tensorbench: Installing transformers and the other model libraries in $venv." >&2
else
    echo "tensorbench: Installing PyTorch $version with CUDA in $venv (a download of about 3 GB)." >&2
fi
rm -f "$venv"/torch-*.installed
"$venv/bin/python" -m pip install --progress-bar off "torch==$version" --requirement "$requirements" |
    sed -un 's/^ *Downloading \([^ ]*\.whl (.*\)/  \1/p' >&2
cp "$requirements" "$venv/torch-$version.installed"
