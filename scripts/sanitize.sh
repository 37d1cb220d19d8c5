#!/usr/bin/env bash
# Runs the conformance cases on the GPU under compute-sanitizer's memcheck, racecheck and synccheck.
#
#   scripts/sanitize.sh [PROGRAM]
#
# PROGRAM is a `warpsync` built with `--features cuda`; without it, one is built. The shapes are
# small because the tools slow a kernel down a hundredfold. It fails if any tool or case does.
set -euo pipefail

program=${1:-}
if [[ -z $program ]]; then
    cd "$(dirname "$0")/.."
    cargo build --release --features cuda
    program=${CARGO_TARGET_DIR:-target}/release/warpsync
fi
logs=$(mktemp -d)
trap 'rm -r "$logs"' EXIT

# Whole warps, and a block whose last warp is short.
declare -A runs
for tool in memcheck racecheck synccheck; do
    for block in 64 45; do
        compute-sanitizer --tool "$tool" --error-exitcode 1 \
            "$program" verify --device cuda --grid 3 --block "$block" >"$logs/$tool-$block" 2>&1 &
        runs[$tool-$block]=$!
    done
done

status=0
for run in $(printf '%s\n' "${!runs[@]}" | sort); do
    if wait "${runs[$run]}"; then
        echo "$run: clean, $(grep -E '^[0-9]+ passed' "$logs/$run")"
    else
        echo "$run: FAILED"
        cat "$logs/$run"
        status=1
    fi
done
exit $status
