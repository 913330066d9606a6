#!/usr/bin/env bash
# Checks formatting, lint, types and includes. Warnings are errors.
#   lint.sh            everything
#   lint.sh --quick    the checks that take seconds: clang-format, ruff and shellcheck
#   lint.sh --slow     the rest: mypy, clang-tidy, and each C++ file compiled on its own
#   lint.sh --fix      formats the sources
#   lint.sh TARGET...  the slow C++ checks, on these CMake targets alone
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
tools=${XDG_DATA_HOME:-$HOME/.local/share}/tensorbench/venv/bin

# Files that exist, are not ignored, and match the patterns; NUL-separated.
files() {
    git ls-files -z --cached --others --exclude-standard -- "$@" | while IFS= read -r -d '' file; do
        if [[ -f $file ]]; then printf '%s\0' "$file"; fi
    done
}

check_quickly() {
    echo "== clang-format"
    files '*.cpp' '*.h' | xargs -0 clang-format-19 --dry-run --Werror
    echo "== ruff"
    "$tools/ruff" check .
    "$tools/ruff" format --check .
    echo "== shellcheck"
    files '*.sh' '*.bash' .ci/run | xargs -0 shellcheck --external-sources
}

check_types() {
    echo "== mypy"
    files '*.py' ':!tests/' | xargs -0 -r "$tools/mypy"
}

check_cpp() {
    echo "== clang-tidy, and each file on its own"
    mkdir -p build-lint/newer-fmt
    cmake --preset lint >build-lint/configure.log
    ln -sfn ../lib/tensorbench/libtorch/include/fmt build-lint/newer-fmt/fmt
    # Sources include what moc generates for them.
    ninja -C build-lint -t targets all | sed -n 's/^\([A-Za-z0-9_-]*_autogen\): phony$/\1/p' |
        xargs -r cmake --build build-lint --target >>build-lint/configure.log
    "$tools/python" packaging/lint_cpp.py tidy,includes "$@"
}

case ${1:-} in
--fix)
    files '*.cpp' '*.h' | xargs -0 -r clang-format-19 -i
    "$tools/ruff" check --quiet --fix-only .
    "$tools/ruff" format --quiet .
    ;;
--quick) check_quickly ;;
--slow)
    check_types
    check_cpp
    ;;
"")
    check_quickly
    check_types
    check_cpp
    ;;
*) check_cpp "$@" ;;
esac
