#!/usr/bin/env bash
# Makes the packages in build/packages, and prints their paths.
#   package.sh                 the wheel, the two archives, and on a Debian-like system the .deb
#   package.sh --portable      the wheel and the archives, which need no root
#   package.sh --wheel FOLDER  the wheel alone, in that folder
# TENSORBENCH_GUI=OFF leaves out the window.
set -euo pipefail
# shellcheck source=packaging/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

# make_portable FOLDER [OPTION...]
make_portable() (
    build_portable
    [[ $with_gui != ON ]] || set -- "$@" --window
    python -B "$root/packaging/portable/make_packages.py" "$root/build-portable" "$@" \
        --toolchain "$toolchain" --glibc "$oldest_glibc"
)

make_debian_package() (
    if system_is debian ubuntu && install_packages "${build_packages[@]}" dpkg-dev file; then
        # shellcheck disable=SC2119 # No targets besides the programs.
        build_project
        if [[ ${CMAKE_TOOLCHAIN_FILE:-} != "$root"/* ]]; then
            compile "$build" package
            ls "$build"/packages/*.deb
            return
        fi
    fi
    say "The Debian package is left out, since it needs a build with apt's packages."
)

require_supported_system
case "$# ${1:-}" in
"0 ")
    make_debian_package
    make_portable "$build/packages"
    ;;
"1 --portable") make_portable "$build/packages" ;;
"2 --wheel") make_portable "$2" --wheel-only ;;
*)
    say "Usage: package.sh [--portable | --wheel FOLDER]"
    exit 2
    ;;
esac
