#!/usr/bin/env bash
# The packaging checks that are too slow for CI. Run them as root on Debian or Ubuntu, before a release.
#   check_systems.sh FOLDER [CHECK...]
# FOLDER keeps the chroots and environments (about 30 GB) for the next run. The chroots build the last commit.
set -euo pipefail
# shellcheck source=packaging/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../packaging/setup.sh"

all_checks=(
    packages portable_build empty_environment own_pytorch oldest_glibc displays git_url old_python debian_11 debian_13
)
work=$(realpath -m "${1:?usage: check_systems.sh FOLDER [${all_checks[*]}]}")
shift
examples=$root/resources/examples

# The programs must not find set-up's PyTorch, or anything else of this user's.
as_new_user() {
    env -u VIRTUAL_ENV -u CONDA_PREFIX -u TORCH_ROOT XDG_{DATA,CONFIG,CACHE}_HOME="$work/home" "$@" </dev/null
}

# prints TEXT COMMAND...
prints() {
    local output
    output=$("${@:2}" 2>&1) || { echo "$output" && return 1; }
    grep -m 1 -F -- "$1" <<<"$output" || { echo "'$1' is not in: $output" && return 1; }
}

# run_light_tools EXAMPLES COMMAND...: with a PDF, which needs the bundled Qt and fonts.
run_light_tools() {
    local folder=$1
    shift
    prints '"status": "ok"' "$@" tree "$folder/tree/circuit.json" --optimize 1 --json -
    prints '"status": "ok"' "$@" embed --shapes 1000,16 --json -
    prints '"status": "ok"' "$@" inspect "$folder/tiny-llama" --json -
    prints '"status": "ok"' "$@" memory "$folder/memory/simulated-leak.pickle" --json -
    prints '"status": "ok"' "$@" grow "$folder/tiny-llama" --layers 4 --plan --json -
}

unpack_archive() {
    rm -rf "$1" && mkdir -p "$1"
    tar -xzf "$build"/packages/tensorbench-[0-9]*.tar.gz -C "$1" --strip-components 1
}

install_wheel() {
    "$1/bin/pip" install --quiet --force-reinstall --no-index "$build"/packages/*.whl
}

check_packages() {
    "$root/packaging/package.sh" --portable
    unpack_archive "$work/archive"
    if grep -rlF -e "$root/" -e "$data/" "$work/archive"; then
        echo "Those files hold a path of this machine." && return 1
    fi
}

# The packages are built with newer libraries than Debian's, and those can behave differently.
check_portable_build() {
    local portable=$root/build-portable
    install_packages "${test_packages[@]}"
    install_python_packages "$root/packaging/requirements-test.txt"
    (build_portable && cmake "$portable" -DTENSORBENCH_TESTS=ON && compile "$portable" tests)
    cd "$root"
    ctest --test-dir "$portable" --output-on-failure
    TENSORBENCH_BUILD=$portable OMP_NUM_THREADS=1 "$venv/bin/python" -m pytest -q --numprocesses 2 --dist loadfile \
        --ignore tests/packaging
}

check_empty_environment() {
    python3 -m venv --clear empty
    install_wheel empty
    run_light_tools "$examples" as_new_user empty/bin/tensorbench
    as_new_user empty/bin/tensorbench embed --shapes 1000,16 --force --pdf wheel.pdf >/dev/null
    prints Inter pdffonts wheel.pdf
    prints ok as_new_user empty/bin/python -c \
        "import tensorbench; print(tensorbench.run('embed', shapes='9,4', dry_run=True)['status'])"
}

check_own_pytorch() {
    [[ -d own ]] || { python3 -m venv own && own/bin/pip install --quiet torch==2.7.1 transformers==4.57.6; }
    local before
    before=$(own/bin/pip freeze --exclude tensorbench)
    install_wheel own
    [[ $(own/bin/pip freeze --exclude tensorbench) == "$before" ]]
    prints '"engine":"python"' as_new_user own/bin/tensorbench batch llama-3.1-8b --target 4090 --seq 2048 \
        --lora 16 --quantize nf4 --json -
    prints '"status": "ok"' as_new_user own/bin/tensorbench batch "$examples/tiny-llama" --seq 16 --batches 1 --json -
}

# in_chroot FOLDER USER COMMAND...: with this machine's certificates, and mounts that end with the command.
# The folder is moved to /, or /proc/self/exe would show its outer path to tests that unshare their mounts.
in_chroot() {
    cp /etc/ssl/certs/ca-certificates.crt "$1/certificates.crt"
    cp /etc/hosts /etc/resolv.conf "$1/etc"
    # shellcheck disable=SC2016
    unshare --mount bash -ec 'mount --bind "$1" "$1" && cd "$1"
        for folder in proc dev sys; do mount --rbind "/$folder" "$folder"; done
        mount --move . /
        exec chroot --userspec "$2:$2" . "${@:3}"' - "$1" "$2" \
        /usr/bin/env -i --chdir /home HOME=/home PATH=/usr/sbin:/usr/bin:/sbin:/bin LANG=C.UTF-8 PIP_COMPILE=false \
        {SSL_CERT_FILE,PIP_CERT}=/certificates.crt "${@:3}" </dev/null
}

# conda-forge's sysroot is the glibc of AlmaLinux 8. This root has nothing else: no C++ library, and no fonts.
check_oldest_glibc() {
    local system=$work/glibc-$oldest_glibc
    [[ -d $work/coreutils ]] || create_environment "$work/coreutils" coreutils
    rm -rf "$system" && mkdir -p "$system"/{usr/bin,etc,proc,dev,sys,tmp,home}
    cp -a "$toolchain/x86_64-conda-linux-gnu/sysroot/lib64" "$system"
    cp -L "$work/coreutils/bin/env" "$system/usr/bin"
    prints "version $oldest_glibc" in_chroot "$system" 0 /lib64/libc.so.6
    unpack_archive "$system/opt"
    run_light_tools /opt/share/tensorbench/examples in_chroot "$system" 0 /opt/bin/tensorbench
    in_chroot "$system" 0 /opt/bin/tensorbench embed --shapes 1000,16 --pdf /home/out.pdf >/dev/null
    prints Inter pdffonts "$system/home/out.pdf"

    install_libtorch
    mkdir "$system/packages"
    cp -a --link "$venv"/lib/python3*/site-packages/{torch,nvidia} "$system/packages" 2>/dev/null ||
        cp -a "$venv"/lib/python3*/site-packages/torch "$system/packages"
    local program=(in_chroot "$system" 0 TORCH_ROOT=/packages/torch /opt/bin/tensorbench)
    prints '"engine":"native"' "${program[@]}" batch /opt/share/tensorbench/examples/tiny-llama --seq 16 \
        --batches 1 --json -
    prints speedup_vs_fbgemm "${program[@]}" embed --shapes 1000,16 --compare --json -
}

# shows_a_window PROGRAM: it must draw under Wayland and under X11.
shows_a_window() (
    export XDG_RUNTIME_DIR=$work/runtime
    rm -rf "$XDG_RUNTIME_DIR" && mkdir -m 700 "$XDG_RUNTIME_DIR"
    weston --backend=headless-backend.so --use-pixman --socket=wayland-check &>weston.log &
    trap 'kill $!' EXIT
    timeout 60 sh -c "until [ -S '$XDG_RUNTIME_DIR/wayland-check' ]; do sleep 0.2; done"
    as_new_user env -u DISPLAY WAYLAND_DISPLAY=wayland-check WAYLAND_DEBUG=client timeout 20 "$1" 2>wayland.log ||
        (($? == 124))
    grep -m 1 'attach(wl_buffer' wayland.log
    # shellcheck disable=SC2016
    as_new_user env -u WAYLAND_DISPLAY xvfb-run -a sh -c \
        '"$0" & timeout 60 xdotool search --sync --onlyvisible --name Tensorbench && kill $!' "$1"
)

check_displays() {
    unpack_archive archive
    shows_a_window archive/bin/tensorbench-gui
    "$root/packaging/run.sh" --build-only
    shows_a_window "$build/bin/tensorbench-gui"
}

# debian SUITE PACKAGE...: a minimal system with the last commit in /home/tensorbench, which user 1000 owns.
debian() {
    if [[ ! -e $1/ready ]]; then
        [[ -e $1/etc/os-release ]] || debootstrap --variant=minbase "$1" "$1" >"$1.log"
        in_chroot "$1" 0 sh -c "apt-get update -qq && apt-get install -qq --no-install-recommends ${*:2}" >>"$1.log"
        git init --quiet "$1/home/tensorbench"
        touch "$1/ready"
    fi
    local git=(git -c "safe.directory=$work/$1/home/tensorbench" -C "$1/home/tensorbench")
    "${git[@]}" fetch --quiet "$root" HEAD
    "${git[@]}" reset --quiet --hard FETCH_HEAD
    chown -R 1000 "$1/home"
}

# Debian 11 is older than Ubuntu 22.04: GCC 10, CMake 3.18, Python 3.9 and no Qt 6. The user has no root or conda.
check_git_url() {
    debian bullseye git python3-venv
    in_chroot bullseye 1000 sh -c 'python3 -m venv --clear pip && pip/bin/pip install git+file:///home/tensorbench'
    run_light_tools tensorbench/resources/examples in_chroot bullseye 1000 pip/bin/tensorbench
}

# The wheel runs on that Python, but PyTorch and transformers do not.
check_old_python() {
    debian bullseye git python3-venv
    rm -rf bullseye/home/{*.whl,wheel-data}
    cp "$build"/packages/*.whl bullseye/home
    local user=(in_chroot bullseye 1000 XDG_DATA_HOME=/home/wheel-data)
    "${user[@]}" sh -c 'python3 -m venv --clear wheel && wheel/bin/pip install --quiet ./*.whl'
    prints conda-forge "${user[@]}" wheel/bin/tensorbench setup
    prints '"engine":"python"' "${user[@]}" wheel/bin/tensorbench batch llama-3.1-8b --target 4090 --lora 16 --json -
    "${user[@]}" wheel/bin/tensorbench doctor
    rm -rf bullseye/home/wheel-data
}

check_debian_11() {
    debian bullseye git python3-venv
    # Debian 11's QCustomPlot is too old for Qt 6.
    use_toolchain
    [[ -z ${QCUSTOMPLOT_SOURCE:-} ]] || cp -an "$QCUSTOMPLOT_SOURCE/." bullseye/qcustomplot
    local user=(in_chroot bullseye 1000 ${QCUSTOMPLOT_SOURCE:+QCUSTOMPLOT_SOURCE=/qcustomplot})
    "${user[@]}" tensorbench/packaging/run.sh batch llama-3.1-8b --target 4090 --lora 16 --force --pdf batch.pdf
    "${user[@]}" tensorbench/packaging/run.sh doctor
}

check_debian_13() {
    debian trixie git
    chown -R 0 trixie/home
    in_chroot trixie 0 TENSORBENCH_WERROR=ON tensorbench/packaging/run.sh doctor
    in_chroot trixie 0 TENSORBENCH_WERROR=ON tensorbench/packaging/test.sh
}

install_packages debootstrap poppler-utils python3-venv weston xauth xdotool xvfb
mkdir -p "$work"
cd "$work"
(($# > 0)) || set -- "${all_checks[@]}"
for check in "$@"; do
    echo "==== $check"
    ("check_$check")
done
echo "Passed: $*"
