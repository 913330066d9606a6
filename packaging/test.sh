#!/usr/bin/env bash
# Installs what is missing, builds, and runs the tests. They need no display and no GPU.
#   test.sh                         all of them
#   test.sh tests/growth -k width   pytest alone, on these arguments
#   test.sh --sanitize [...]        those of the readers and kernels, under ASan and UBSan
set -euo pipefail
# shellcheck source=packaging/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

selection=()
if [[ ${1:-} == --sanitize ]]; then
    shift
    build_sanitized
    build=$root/build-sanitize
    export TENSORBENCH_BUILD=$build UBSAN_OPTIONS=print_stacktrace=1
    selection=(
        tests/{formats,fuzz,inspection,snapshot} tests/contraction/test_tree_costs.py
        tests/embedding/test_{against_fbgemm,requests,shapes,training}.py tests/growth/test_recipes.py
        tests/robustness/test_{as_people_save,wrong_files}.py tests/conformance/test_checkpoint_cases.py
    )
else
    build_project tests
fi
install_packages "${test_packages[@]}" || say "The tests that need those packages will fail."
install_python_packages "$root/packaging/requirements-test.txt"

cd "$root"
unset DISPLAY WAYLAND_DISPLAY
# Tests run side by side, and OpenMP's waiting threads would spin against each other.
export OMP_NUM_THREADS=1 OMP_WAIT_POLICY=PASSIVE
workers=$(($(nproc --all) < 4 ? $(nproc --all) : 4))
if (($# == 0)); then
    ctest --test-dir "$build" --output-on-failure --parallel "$workers"
    set -- "${selection[@]}"
fi
"$venv/bin/python" -m pytest -q -rsfE --durations=10 --numprocesses "$workers" --dist loadfile "$@"
