#!/usr/bin/env bash
# Checks formatting, lint and types. Warnings are errors.
#   lint.sh            everything
#   lint.sh --fix      formats the sources
#   lint.sh TARGET...  clang-tidy on these CMake targets alone
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
tools=${XDG_DATA_HOME:-$HOME/.local/share}/tensorbench/venv/bin

# Files that exist, are not ignored, and match the patterns; NUL-separated.
files() {
    git ls-files -z --cached --others --exclude-standard -- "$@" | while IFS= read -r -d '' file; do
        if [[ -f $file ]]; then printf '%s\0' "$file"; fi
    done
}

# Unlike 19, clang-tidy 22 does not search Qt's and LibTorch's headers, which took most of the time.
tidy() {
    mkdir -p build-lint
    cmake --preset lint >build-lint/configure.log
    # Sources include what moc generates for them.
    ninja -C build-lint -t targets all | sed -n 's/^\([A-Za-z0-9_-]*_autogen\): phony$/\1/p' |
        xargs -r cmake --build build-lint --target >>build-lint/configure.log
    "$tools/python" - "$@" <<'PYTHON' | xargs -0 -r -n 1 -P "$(nproc)" "${CLANG_TIDY:-clang-tidy-22}" -p build-lint --quiet \
        --extra-arg=-Wno-unknown-warning-option --extra-arg=-fno-caret-diagnostics
import json, sys
for unit in json.load(open("build-lint/compile_commands.json")):
    is_ours = unit["file"].endswith((".cpp", ".cxx")) and "mocs_compilation" not in unit["file"]
    if is_ours and (len(sys.argv) == 1 or any(f"/{name}.dir/" in unit["command"] for name in sys.argv[1:])):
        print(unit["file"], end="\0")
PYTHON
}

if [[ ${1:-} == --fix ]]; then
    files '*.cpp' '*.h' '*.cu' '*.cuh' | xargs -0 -r clang-format-19 -i
    "$tools/ruff" check --quiet --fix-only .
    "$tools/ruff" format --quiet .
elif (($# > 0)); then
    tidy "$@"
else
    echo "== clang-format"
    files '*.cpp' '*.h' '*.cu' '*.cuh' | xargs -0 clang-format-19 --dry-run --Werror
    echo "== ruff"
    "$tools/ruff" check .
    "$tools/ruff" format --check .
    echo "== mypy"
    files '*.py' ':!tests/' | xargs -0 -r "$tools/mypy"
    echo "== shellcheck"
    files '*.sh' '*.bash' .ci/run | xargs -0 shellcheck --external-sources
    echo "== clang-tidy"
    tidy
fi
