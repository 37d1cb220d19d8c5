# Shared by the steps that use warpsync as other people do, from outside the checkout.

checkout=$PWD
# The space is on purpose.
work=$(mktemp -d "${TMPDIR:-/tmp}/warpsync user.XXXXXX")
trap 'rm -rf "$work"' EXIT
# One folder for all outside builds, so that other people's crates are compiled once.
outside_target="${CARGO_TARGET_DIR:-$checkout/target}/outside builds"

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# must_fail WORDS COMMAND...: the command fails, and says those words.
must_fail() {
    if "${@:2}" >"$work/log" 2>&1; then fail "\`${*:2}\` passed, but should have said: $1"; fi
    grep -F -- "$1" "$work/log" || { cat "$work/log"; fail "\`${*:2}\` did not say: $1"; }
}

# Runs a command with no GPU toolchain and no CUDA in sight.
on_stock_rust() {
    env -u CUDA_LIBRARY_PATH -u WARPSYNC_CUDA WARPSYNC_TOOLCHAIN=/no/gpu/toolchain \
        CARGO_TARGET_DIR="$outside_target" "$@"
}

# Builds the command from the checkout, and prints its path.
built_command() {
    cargo build --quiet --bin warpsync >&2
    realpath "${CARGO_TARGET_DIR:-target}/debug/warpsync"
}
