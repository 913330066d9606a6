# shellcheck shell=bash disable=SC2154 # setup.sh sources this, and shares its variables.
# A compiler, CMake and the libraries from conda-forge, for this user alone. What they build needs glibc 2.28.
# They build the wheel and the archives, and a checkout on a system whose own tools are too old.

toolchain=$data/toolchain

toolchain_packages=(
    gxx=13.4 binutils "sysroot_linux-64=$oldest_glibc" cmake=4.1 ninja pkg-config patchelf=0.17 python=3.12 pip
    libboost-headers=1.91 cli11=2.5 fmt=12.1 gtest=1.17 libutf8proc=2.11 yaml-cpp=0.8 nlohmann_json=3.12
    libhwy=1.3 libzip=1.11 rapidjson zlib
)
if [[ $with_gui == ON ]]; then
    toolchain_packages+=(qt6-main=6.8.3 qt6-wayland=6.8.3 libgl-devel font-inter font-ttf-dejavu)
fi

# conda-forge has no QCustomPlot. Where apt has the source of 2.1, this saves CMake a download from its makers.
fetch_qcustomplot() (
    command -v dpkg-source >/dev/null || return 0
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    cd "$scratch" && mkdir -p lists/partial && chmod a+rx .
    # shellcheck disable=SC2016 # These are apt's variables.
    apt-get indextargets --no-release-info --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' \
        'Created-By: Packages' | sort -u >sources.list
    apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=/dev/null
        -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD")
    # Repositories that offer no sources make the update fail, after it has read the others.
    { "${apt[@]}" update || true; "${apt[@]}" source qcustomplot || true; } &>/dev/null
    for folder in qcustomplot-2.1*/; do
        [[ ! -d $folder ]] || mv "$folder" "$toolchain/qcustomplot"
    done
)

# The old toolchain comes back if the new one fails, since a build and PyTorch's environment may use it.
install_toolchain() (
    mkdir -p "$data"
    exec 9>"$toolchain.lock"
    flock 9
    if [[ -d $toolchain.old && ! -f $toolchain/installed ]]; then
        rm -rf "$toolchain" && mv "$toolchain.old" "$toolchain"
    fi
    if [[ ! -f $toolchain/installed ]] || grep -qvxFf "$toolchain/installed" <(printf '%s\n' "${toolchain_packages[@]}"); then
        say "Installing a compiler and libraries from conda-forge in $toolchain (a download of up to 550 MB)."
        rm -rf "$toolchain.old"
        [[ ! -f $toolchain/installed ]] || mv "$toolchain" "$toolchain.old"
        rm -rf "$toolchain"
        trap '[[ ! -d $toolchain.old ]] || { rm -rf "$toolchain" && mv "$toolchain.old" "$toolchain"; }' EXIT
        create_environment "$toolchain" "${toolchain_packages[@]}"
        printf '%s\n' "${toolchain_packages[@]}" >"$toolchain/installed"
        rm -rf "$toolchain.old"
    fi
    if [[ $with_gui == ON && -z ${QCUSTOMPLOT_SOURCE:-} && ! -e $toolchain/apt-was-asked ]]; then
        [[ -d $toolchain/qcustomplot ]] || fetch_qcustomplot
        touch "$toolchain/apt-was-asked"
    fi
)

# Installs the toolchain if it is missing, and puts it first on PATH.
use_toolchain() {
    if [[ $toolchain == *[[:space:]]* ]]; then
        say "conda-forge's tools do not work in '$data', which has a space. Set XDG_DATA_HOME to another folder."
        return 1
    fi
    install_toolchain
    if [[ -z ${QCUSTOMPLOT_SOURCE:-} && -d $toolchain/qcustomplot ]]; then
        export QCUSTOMPLOT_SOURCE=$toolchain/qcustomplot
    fi
    # An active conda environment or a cluster's modules set these for another compiler.
    unset CC CXX CFLAGS CPPFLAGS CXXFLAGS LDFLAGS CPATH CPLUS_INCLUDE_PATH LIBRARY_PATH PKG_CONFIG_PATH CMAKE_PREFIX_PATH
    export PATH=$toolchain/bin:$PATH CMAKE_TOOLCHAIN_FILE=$root/packaging/toolchain/toolchain.cmake
}
