#!/usr/bin/env bash
# Installs what is missing, builds, and runs the tests. They need no display and no GPU.
# With arguments, runs pytest alone on them, such as: test.sh tests/growth -k width
set -euo pipefail
# shellcheck source=packaging/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

build_project tests
install_packages git make procps poppler-utils dpkg-dev file
install_python_packages "$root/packaging/requirements-test.txt"

cd "$root"
unset DISPLAY WAYLAND_DISPLAY
# Tests run side by side, and OpenMP's waiting threads would spin against each other.
export OMP_NUM_THREADS=1 OMP_WAIT_POLICY=PASSIVE
workers=$(($(nproc --all) < 4 ? $(nproc --all) : 4))
if (($# == 0)); then
    ctest --test-dir "$build" --output-on-failure --parallel "$workers"
fi
"$venv/bin/python" -m pytest -q -rsfE --durations=10 --numprocesses "$workers" --dist loadfile "$@"
