#!/usr/bin/env bash
# Installs what is missing, builds, and then:
#   run.sh [FILE...]       opens the window
#   run.sh TOOL [FLAGS]    runs a tool in the terminal (run.sh --help lists them)
#   run.sh --build-only    stops
# TENSORBENCH_GUI=OFF builds without Qt. TORCH_ROOT names your own PyTorch or LibTorch.
# TENSORBENCH_TOOLS=system or conda-forge chooses the compiler and libraries.
set -euo pipefail
# shellcheck source=packaging/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

# In a subshell, so that the programs get the user's PATH and not the compiler's.
# shellcheck disable=SC2119 # No targets besides the programs.
(build_project) </dev/null
if [[ ${1:-} == --build-only ]]; then
    exit 0
fi
if (($# > 0)) && { [[ ! -e $1 ]] || grep -qxF -- "$1" <("$build/bin/tensorbench" complete); }; then
    exec "$build/bin/tensorbench" "$@"
fi
if [[ $with_gui != ON || -z ${DISPLAY:-}${WAYLAND_DISPLAY:-}${QT_QPA_PLATFORM:-} ]]; then
    say "Built, but there is no display or no window in this build. For the command line: $0 --help"
    exit 2
fi
exec "$build/bin/tensorbench-gui" "$@"
