#!/usr/bin/env bash
# Fuzzes the parsers with libFuzzer under ASan and UBSan, one target on each core.
#   run.sh [SECONDS [TARGET...]]    by default 600 s for each target
# The corpus, the logs, and any input that fails are kept in build-fuzz/.
set -euo pipefail
# shellcheck source=packaging/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../packaging/setup.sh"
cd "$root"

seconds=${1:-600}
targets=("${@:2}")
((${#targets[@]} > 0)) || targets=(pickle torch safetensors gguf training tree requests events documents snapshot)

install_packages "${build_packages[@]}" "${sanitizer_packages[@]}"
install_python_packages packaging/requirements-test.txt
cmake --preset fuzz >/dev/null
compile build-fuzz "${targets[@]/#/fuzz_}"
"$venv/bin/python" tests/fuzz/make_seeds.py build-fuzz/corpus

fuzz() {
    local log=build-fuzz/$2.log
    if "build-fuzz/bin/fuzz_$2" "build-fuzz/corpus/$2" -max_total_time="$1" -timeout=60 -rss_limit_mb=4096 \
        -artifact_prefix="build-fuzz/$2-" -print_funcs=0 2>"$log"; then
        echo "$2: $(grep DONE "$log")"
    else
        echo "$2 failed: see $log"
        return 1
    fi
}
export -f fuzz
printf '%s\n' "${targets[@]}" | xargs -n 1 -P "$(nproc)" bash -c 'fuzz "$@"' fuzz "$seconds"
