#!/usr/bin/env bash
# Installs what is missing, builds, and runs the tests. They need no display and no GPU.
#   test.sh                         all of them
#   test.sh tests/growth -k width   pytest alone, on these arguments
#   test.sh --sanitize [...]        those that need no LibTorch, under ASan and UBSan
set -euo pipefail
# shellcheck source=packaging/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

if [[ ${1:-} == --sanitize ]]; then
    shift
    install_packages "${build_packages[@]}" "${sanitizer_packages[@]}"
    build=$root/build-sanitize
    cmake -S "$root" --preset sanitize -DTENSORBENCH_GUI="$with_gui" >/dev/null
    compile "$build" all tests
    export TENSORBENCH_BUILD=$build UBSAN_OPTIONS=print_stacktrace=1
    export LSAN_OPTIONS=suppressions=$root/tests/leaks.supp:print_suppressions=0
else
    build_project tests
fi
install_packages git make procps poppler-utils dpkg-dev file locales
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
