# shellcheck shell=bash
# Set-up steps that run.sh, test.sh, package.sh and .ci/run share. Each does nothing when it is already
# done, and writes only to standard error, since standard output belongs to the tool that runs next.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build
venv=${XDG_DATA_HOME:-$HOME/.local/share}/tensorbench/venv
with_gui=${TENSORBENCH_GUI:-ON}

build_packages=(
    g++ cmake ninja-build ccache mold pkg-config python3 python3-venv ca-certificates libboost-dev
    libcli11-dev libfmt-dev libgtest-dev libutf8proc-dev libyaml-cpp-dev nlohmann-json3-dev
    libcsv-dev libhwy-dev libzip-dev rapidjson-dev zlib1g-dev
)
if [[ $with_gui == ON ]]; then
    build_packages+=(qt6-base-dev qt6-qpa-plugins libqcustomplot-dev libgl-dev fonts-inter fonts-dejavu-core)
fi
# shellcheck disable=SC2034
test_packages=(git make procps poppler-utils dpkg-dev file locales)
# GCC takes several times as long to build with the sanitizers.
sanitizer_packages=(clang-19 libclang-rt-19-dev llvm-19)

say() { printf 'tensorbench: %s\n' "$*" >&2; }

is_debian_12() {
    grep -qsx 'ID=debian' /etc/os-release && grep -qsx 'VERSION_ID="12"' /etc/os-release
}

install_packages() {
    local package missing=() as_root=()
    local installed=$'\n'
    if command -v dpkg-query >/dev/null; then
        installed+=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)$'\n'
    fi
    for package in "$@"; do
        [[ $installed == *$'\n'"installed $package"$'\n'* ]] || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0

    if ! is_debian_12; then
        # Other systems spell the names differently, so the build itself finds out what is really missing.
        if [[ ! -x $build/bin/tensorbench || $1 != "${build_packages[0]}" ]]; then
            say "This is not Debian 12. Install your system's equivalents of: ${missing[*]}"
        fi
        return 0
    fi
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            say "There is no sudo. As root, run: apt-get install ${missing[*]}"
            return 1
        fi
        as_root=(sudo)
    fi
    say "Installing with apt-get${as_root:+, through sudo}: ${missing[*]}"
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}" >&2
}

install_libtorch() {
    local version
    version=$(<"$root/packaging/torch-version")
    if [[ -n ${TENSORBENCH_TORCH_BUILD:-} ]] ||
        ! cmp -s "$root/resources/requirements.txt" "$venv/torch-$version.installed"; then
        bash "$root/resources/install-libtorch.sh" "$version" >&2
    fi
}

# Adds the packages of a requirements file to the environment that holds PyTorch.
install_python_packages() {
    local stamp=$venv/${1##*/}.installed
    install_libtorch
    cmp -s "$1" "$stamp" && return 0
    say "Installing with pip: $(grep -v '^#' "$1" | xargs)"
    "$venv/bin/python" -m pip install --quiet --requirement "$1" >&2
    cp "$1" "$stamp"
}

# Builds the programs, and any further targets that are named.
build_project() {
    install_packages "${build_packages[@]}"
    [[ -n ${TORCH_ROOT:-} ]] || install_libtorch

    local options=(-DTENSORBENCH_GUI="$with_gui" -DTENSORBENCH_WERROR="${TENSORBENCH_WERROR:-OFF}")
    local settings
    settings="$root ${options[*]} ${TORCH_ROOT:-$venv} $(<"$root/packaging/torch-version")"
    if [[ ! -f $build/build.ninja || $(cat "$build/settings" 2>/dev/null) != "$settings" ]]; then
        say "Configuring. The first build takes about five minutes on two cores."
        cmake --fresh -S "$root" --preset default "${options[@]}" >&2
        printf '%s\n' "$settings" >"$build/settings"
    fi
    compile "$build" all "$@"
}

build_sanitized() {
    install_packages "${build_packages[@]}" "${sanitizer_packages[@]}"
    cmake -S "$root" --preset sanitize >/dev/null
    compile "$root/build-sanitize" all tests
}

# compile FOLDER TARGET...
compile() {
    # A compiler that reads LibTorch's headers can take 2 GB.
    local jobs free_gb
    free_gb=$(awk '/MemAvailable/ { print int($2 / 1e6) }' /proc/meminfo)
    jobs=$(($(nproc) < free_gb / 2 ? $(nproc) : free_gb / 2))
    cmake --build "$1" --parallel "$((jobs > 1 ? jobs : 1))" --target "${@:2}" |
        { grep --line-buffered -vE 'Re-checking globbed|no work to do' || true; } >&2
}
