#!/usr/bin/env bash
# Runs the conformance cases on the GPU under compute-sanitizer's memcheck, racecheck and synccheck,
# from both images.
#
#   scripts/sanitize.sh [PROGRAM]
#
# PROGRAM is a `warpsync` built with `--features cuda`; without it, one is built. The shapes are
# small because the tools slow a kernel down a hundredfold. It fails if any tool or case does, or
# if a tool takes more than SANITIZE_SECONDS (600).
set -euo pipefail

program=${1:-}
if [[ -z $program ]]; then
    cd "$(dirname "$0")/.."
    cargo build --release --features cuda
    program=${CARGO_TARGET_DIR:-target}/release/warpsync
fi
logs=$(mktemp -d)
# A tool that outlived an interrupted script would keep the GPU busy.
trap 'jobs -p | xargs -r kill; rm -r "$logs"' EXIT

declare -A runs
for tool in memcheck racecheck synccheck; do
    options=(--tool "$tool" --error-exitcode 1 --print-limit 10)
    if [[ $tool == racecheck ]]; then
        # It knows barriers, but not locks in shared memory. The simulator checks those kernels.
        options+=(--kernel-name-exclude kne=guards_in_shared_memory)
        options+=(--kernel-name-exclude kne=exchange_across_latches)
        options+=(--kernel-name-exclude kne=visit_shared_cells)
        options+=(--kernel-name-exclude kne=queue_in_shared_memory)
        options+=(--kernel-name-exclude kne=bin_samples)
        # It sees no order from an arrival that a warp's lanes make in two branches.
        options+=(--kernel-name-exclude kne=hand_over_by_named_barriers)
    elif [[ $tool == synccheck ]]; then
        # It objects when lanes reach a vote from two call sites, as an unaligned barrier allows.
        options+=(--kernel-name-exclude kns=_in_both_arms)
        # It reports a missing wait at the arrival after `cp.async.mbarrier.arrive`, even in the first phase.
        options+=(--kernel-name-exclude kne=copy_three_ways)
        options+=(--kernel-name-exclude kne=pipeline_of_roles)
    fi
    # A whole warp and a short one.
    for sm in 75 80; do
        timeout "${SANITIZE_SECONDS:-600}" compute-sanitizer "${options[@]}" \
            "$program" verify --device cuda --sm $sm --grid 3 --block 45 >"$logs/$tool-sm$sm" 2>&1 &
        runs[$tool-sm$sm]=$!
    done
done

status=0
for run in "${!runs[@]}"; do
    if wait "${runs[$run]}"; then
        echo "$run: clean, $(grep -E '^[0-9]+ passed' "$logs/$run")"
    else
        echo "$run: FAILED with status $?"
        cat "$logs/$run"
        status=1
    fi
done
exit $status
