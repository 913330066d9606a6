# shellcheck shell=bash disable=SC2034,SC2154 # setup.sh sources this, and shares its variables.
# The system's packages that the build and the tests need. apt installs them; for dnf they are named.

build_packages=(
    g++ cmake ninja-build ccache mold pkg-config python3 python3-venv ca-certificates libboost-dev
    libcli11-dev libfmt-dev libgtest-dev libutf8proc-dev libyaml-cpp-dev nlohmann-json3-dev
    libhwy-dev libzip-dev rapidjson-dev zlib1g-dev
)
if [[ $with_gui == ON ]]; then
    build_packages+=(qt6-base-dev qt6-qpa-plugins qt6-wayland libqcustomplot-dev libgl-dev fonts-inter fonts-dejavu-core)
fi
test_packages=(git make procps poppler-utils dpkg-dev file locales patchelf)
# GCC takes several times as long to build with the sanitizers.
sanitizer_packages=(clang-19 libclang-rt-19-dev llvm-19)

# Fedora's names, where they differ from Debian's. An empty one has no counterpart that the build can use.
declare -A dnf_names=(
    [g++]=gcc-c++ [pkg-config]=pkgconf-pkg-config [python3-venv]="" [libboost-dev]=boost-devel
    [libcli11-dev]=cli11-devel [libfmt-dev]=fmt-devel [libgtest-dev]=gtest-devel [libutf8proc-dev]=utf8proc-devel
    [libyaml-cpp-dev]=yaml-cpp-devel [nlohmann-json3-dev]=json-devel [libhwy-dev]=highway-devel
    [libzip-dev]=libzip-devel [rapidjson-dev]=rapidjson-devel [zlib1g-dev]=zlib-devel
    [qt6-base-dev]=qt6-qtbase-devel [qt6-qpa-plugins]=qt6-qtbase-gui [qt6-wayland]=qt6-qtwayland
    [libqcustomplot-dev]="" [libgl-dev]=libglvnd-devel [fonts-inter]=rsms-inter-fonts
    [fonts-dejavu-core]=dejavu-sans-mono-fonts [procps]=procps-ng [dpkg-dev]="" [locales]=glibc-locale-source
    [clang-19]=clang19 [libclang-rt-19-dev]=compiler-rt19 [llvm-19]=llvm19
)
# Older releases cannot build the project, so installing them would be a waste.
declare -A oldest_usable=([g++]=4:12 [cmake]=3.25 [qt6-base-dev]=6.4)

# system_is FAMILY...: by the ID and ID_LIKE of os-release.
system_is() {
    grep -qsE "^ID(_LIKE)?=.*\\b($(IFS='|' && echo "$*"))\\b" "${TENSORBENCH_OS_RELEASE:-/etc/os-release}"
}

name_packages() {
    local package names=()
    if ! system_is fedora rhel; then
        say "This needs your system's equivalents of Debian's: $*"
        return
    fi
    for package in "$@"; do
        package=${dnf_names[$package]-$package}
        [[ -z $package ]] || rpm --query --whatprovides "$package" &>/dev/null || names+=("$package")
    done
    ((${#names[@]} == 0)) || say "This system lacks some packages (on RHEL, from EPEL and CRB):" \
        "sudo dnf install ${names[*]}"
}

# Fails, with the reason, if apt has only too old a release of one of the packages.
apt_is_recent() {
    local package version
    for package in "$@"; do
        [[ -n ${oldest_usable[$package]:-} ]] || continue
        version=$(LC_ALL=C apt-cache policy "$package" | awk '$1 == "Candidate:" && $2 != "(none)" { print $2 }')
        if ! dpkg --compare-versions "$version" ge "${oldest_usable[$package]}"; then
            say "apt has ${version:+$package }${version:-no $package}, and the build needs ${oldest_usable[$package]#*:}."
            return 1
        fi
    done
}

# Fails, with the reason, where apt cannot install them.
install_packages() {
    local package installed missing=() as_root=()
    if ! system_is debian ubuntu; then
        name_packages "$@"
        return 0
    fi
    installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
    for package in "$@"; do
        grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0

    if [[ $(id -u) != 0 ]]; then
        if ! command -v sudo >/dev/null; then
            say "There is no sudo. As root, run: apt-get install ${missing[*]}"
            return 1
        fi
        as_root=(sudo)
    fi
    say "Installing with apt-get${as_root:+, through sudo}: ${missing[*]}"
    # One broken repository fails the update, and the others may still have the packages.
    "${as_root[@]}" apt-get update -qq >&2 || (($? == 100)) || return 1
    apt_is_recent "$@" || return 1
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}" >&2
}
