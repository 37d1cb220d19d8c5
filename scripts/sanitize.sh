#!/usr/bin/env bash
# Runs the conformance cases on the GPU under compute-sanitizer's memcheck, racecheck and synccheck,
# from each image.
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
for run in {memcheck,racecheck,synccheck}-sm{75,80,90}; do
    excluded=() cases=()
    if [[ $run == racecheck-* ]]; then
        # It knows barriers, but not locks in shared memory. The simulator checks those kernels.
        excluded+=(kne={guards_in_shared_memory,exchange_across_latches,visit_shared_cells})
        excluded+=(kne={queue_in_shared_memory,bin_samples})
        # It takes the atomic loads and stores of a hash table in shared memory for plain ones.
        excluded+=(kne=sum_32_merge)
        # It sees no order from an arrival that a warp's lanes make in two branches.
        excluded+=(kne=hand_over_by_named_barriers)
    fi
    if [[ $run == racecheck-sm75 ]]; then
        # This image makes a split barrier of atomics, from which the tool sees no order either.
        excluded+=(kne={split_barrier_in_shared_memory,copy_three_ways,pipeline_of_roles,invert_in_bulk})
    fi
    if [[ $run == racecheck-sm90 ]]; then
        # It takes an atomic flag there for a plain one too, and crashes if a cluster's kernel is excluded.
        names=$("$program" verify --help | sed -n '/possible values: mutex/{s/.*: //; s/[],]//g; p}')
        read -ra cases <<<"${names/ cluster-scope / }"
    fi
    if [[ $run == synccheck-* ]]; then
        # It objects when lanes reach a vote from two call sites, as an unaligned barrier allows.
        excluded+=(kns=_in_both_arms kne=barrier_in_other_rounds)
    fi
    if [[ $run == synccheck-sm[89]0 ]]; then
        # It reports a missing wait at the arrival after `cp.async.mbarrier.arrive`, even in the first phase.
        excluded+=(kne={copy_three_ways,pipeline_of_roles,invert_in_bulk})
    fi
    options=(--tool "${run%-*}" --error-exitcode 1 --print-limit 10)
    for kernels in "${excluded[@]}"; do options+=(--kernel-name-exclude "$kernels"); done
    # A whole warp and a short one.
    timeout "${SANITIZE_SECONDS:-600}" compute-sanitizer "${options[@]}" \
        "$program" verify --device cuda --sm "${run##*-sm}" --grid 3 --block 45 "${cases[@]}" \
        >"$logs/$run" 2>&1 &
    runs[$run]=$!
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
