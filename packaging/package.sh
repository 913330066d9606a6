#!/usr/bin/env bash
# Makes the Debian package and the command-line archive for servers, in build/packages.
set -euo pipefail
# shellcheck source=packaging/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

install_packages dpkg-dev file
build_project package
ls "$build"/packages/*.{deb,tar.gz}
