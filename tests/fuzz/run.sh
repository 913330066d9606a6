#!/usr/bin/env bash
# Fuzzes the parsers with libFuzzer under ASan and UBSan. Needs clang-19 and libclang-rt-19-dev, or CXX.
#   run.sh [SECONDS [TARGET...]]    by default 600 s for each target
# The corpus, and any input that fails, are kept in build-fuzz/.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
seconds=${1:-600}
targets=("${@:2}")
((${#targets[@]} > 0)) || targets=(pickle torch safetensors tokenizer)
python=${XDG_DATA_HOME:-$HOME/.local/share}/tensorbench/venv/bin/python

cmake -S . -B build-fuzz -G Ninja -DCMAKE_CXX_COMPILER="${CXX:-clang++-19}" \
    -DTENSORBENCH_FUZZ=ON -DTENSORBENCH_GUI=OFF -DTENSORBENCH_TORCH=OFF \
    -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 \
    -DCMAKE_CXX_FLAGS="-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all"
cmake --build build-fuzz --target "${targets[@]/#/fuzz_}"
[[ -d build-fuzz/corpus ]] || "$python" tests/fuzz/make_seeds.py build-fuzz/corpus

for target in "${targets[@]}"; do
    echo "== $target"
    mkdir -p "build-fuzz/corpus/$target"
    "build-fuzz/bin/fuzz_$target" "build-fuzz/corpus/$target" -max_total_time="$seconds" -timeout=60 \
        -rss_limit_mb=4096 -artifact_prefix="build-fuzz/$target-" -verbosity=0 -print_funcs=0 -print_final_stats=1
done
