#!/usr/bin/env bash
# Regenerates docs/images from the build. Needs xvfb, xdotool and imagemagick.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
programs=${TENSORBENCH_BUILD:-$root/build}/bin
images=$root/docs/images
examples=$programs/../share/tensorbench/examples

if [[ ${1:-} != --on-display ]]; then
    exec xvfb-run --auto-servernum --server-args='-screen 0 1368x908x24' "$0" --on-display
fi
home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
mkdir -p "$images" "$home/tensorbench/history"
cd "$home"

# shoot NAME THEME [FILE...]
shoot() {
    printf '[window]\ntheme=%s\n' "$2" >tensorbench/window.ini
    XDG_CONFIG_HOME=$home XDG_DATA_HOME=$home XDG_RUNTIME_DIR=$home "$programs/tensorbench-gui" "${@:3}" &
    timeout 60 xdotool search --sync --onlyvisible --name '^Tensorbench$' windowmove 0 0 mousemove 80 700
    sleep 4
    import -window root -crop 1360x860+0+0 +repage -strip +dither -colors 255 "PNG8:$images/$1.png"
    kill $!
    wait $! || true
}

report() { "$programs/tensorbench" "${@:2}" --quiet --json "$1" >/dev/null; }

cp "$examples/tree/circuit.json" .
report batch.json batch llama-3.2-1b --target rtx-4090 --seq 512 --precision bf16 --global-batch 128
report plan.json plan llama-3.1-8b
report tree.json tree circuit.json --optimize 2
report memory.json memory "$examples"/memory/*.pickle
for rate in 0.1 0.3; do
    report "overfit-$rate.json" overfit --lr "$rate" --steps 300
done
cp ./*.json tensorbench/history/
rm tensorbench/history/circuit.json

shoot plan light plan.json
shoot window light batch.json
shoot memory dark memory.json
shoot flame dark tree.json
shoot comparison light overfit-0.1.json overfit-0.3.json
