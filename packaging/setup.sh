# shellcheck shell=bash
# Set-up steps that run.sh, test.sh, package.sh and .ci/run share. Each does nothing when it is already
# done, and writes only to standard error, since standard output belongs to the tool that runs next.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=resources/conda_forge/environments.sh
source "$root/resources/conda_forge/environments.sh"
build=$root/build
venv=$data/venv
with_gui=${TENSORBENCH_GUI:-ON}

# shellcheck source=packaging/system_packages.sh
source "$root/packaging/system_packages.sh"
# shellcheck source=packaging/toolchain/toolchain.sh
source "$root/packaging/toolchain/toolchain.sh"

require_supported_system() {
    local glibc
    glibc=$(getconf GNU_LIBC_VERSION 2>/dev/null) || glibc="no glibc"
    if [[ $glibc != glibc* ]] || ! sort -C -V <<<"glibc $oldest_glibc"$'\n'"$glibc"; then
        say "This system has $glibc. PyTorch and Tensorbench need glibc $oldest_glibc or newer, as in RHEL 8."
        return 1
    fi
}

# Prints why the tools on PATH cannot build the project, or nothing if they can. It needs no LibTorch.
obstacle_to_building() {
    local program folder log
    for program in cmake ninja "${CXX:-c++}"; do
        command -v "${program%% *}" >/dev/null || { echo "There is no $program." && return; }
    done
    folder=$(mktemp -d)
    if ! log=$(cmake -S "$root" -B "$folder" -G Ninja -DTENSORBENCH_TORCH=OFF -DTENSORBENCH_GUI="$with_gui" 2>&1); then
        grep -m 1 -A 8 'CMake Error' <<<"$log" || echo "cmake fails. $log"
    fi
    rm -rf "$folder"
}

# Takes the system's compiler and libraries where they will do, and otherwise conda-forge's.
choose_tools() {
    local obstacle
    require_supported_system
    if [[ ${TENSORBENCH_TOOLS:-} != conda-forge ]]; then
        # What is installed already may be enough.
        install_packages "${build_packages[@]}" || true
        obstacle=$(obstacle_to_building)
        [[ -n $obstacle ]] || return 0
        say "The system's tools cannot build Tensorbench. $obstacle"
        [[ ${TENSORBENCH_TOOLS:-} != system ]] || return 1
        if system_is debian ubuntu && ! find_python 8 >/dev/null; then
            install_packages python3-venv ca-certificates || true
        fi
    fi
    use_toolchain
    obstacle=$(obstacle_to_building)
    if [[ -n $obstacle ]]; then
        say "conda-forge's tools cannot build Tensorbench. $obstacle"
        say "TENSORBENCH_GUI=OFF builds without the window. docs/installation.md describes the ready-made packages."
        return 1
    fi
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

# Builds the programs, and any further targets that are named. It may put conda-forge's tools on PATH.
build_project() {
    if [[ ! ${TENSORBENCH_TOOLS:-} =~ ^(|system|conda-forge)$ ]]; then
        say "TENSORBENCH_TOOLS is '$TENSORBENCH_TOOLS'. Use system or conda-forge."
        return 2
    fi
    local options=(-DTENSORBENCH_GUI="$with_gui" -DTENSORBENCH_WERROR="${TENSORBENCH_WERROR:-OFF}")
    local settings is_configured=false
    settings="$root ${options[*]} ${TORCH_ROOT:-$venv} $(<"$root/packaging/torch-version")"
    settings+=" ${TENSORBENCH_TOOLS:-} ${build_packages[*]} ${toolchain_packages[*]}"
    if [[ -f $build/build.ninja && $(cat "$build/settings" 2>/dev/null) == "$settings" ]]; then
        is_configured=true
        if grep -q '^CMAKE_TOOLCHAIN_FILE:.*/packaging/toolchain/' "$build/CMakeCache.txt"; then
            use_toolchain
        fi
    else
        choose_tools
    fi
    # The large download comes after every check.
    [[ -n ${TORCH_ROOT:-} ]] || install_libtorch
    if ! $is_configured; then
        say "Configuring. The first build takes about seven minutes on two cores."
        cmake --fresh -S "$root" --preset default "${options[@]}" >&2
        printf '%s\n' "$settings" >"$build/settings"
    fi
    compile "$build" all "$@"
}

# Builds with conda-forge's tools in build-portable, for the wheel and the archives.
build_portable() {
    local version
    version=$(<"$root/packaging/torch-version")
    use_toolchain
    # The build needs only PyTorch's own wheel, without NVIDIA's libraries.
    if [[ -z ${TORCH_ROOT:-} && ! -e $venv/torch-$version.installed ]]; then
        export TORCH_ROOT=$toolchain/torch-$version/torch
        if [[ ! -d $TORCH_ROOT ]]; then
            say "Downloading PyTorch $version to compile against (about 550 MB). It does not go into the package."
            PIP_REQUIRE_VIRTUALENV=0 PIP_USER=0 \
                python -m pip install --quiet --no-deps --no-compile --target "${TORCH_ROOT%/*}" "torch==$version" >&2
        fi
    fi
    cmake -S "$root" --preset portable -DTENSORBENCH_GUI="$with_gui" >&2
    compile "$root/build-portable" all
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
