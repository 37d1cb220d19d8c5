# The `cuda` feature builds, and says what is wrong with a machine that cannot run it.
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

# expect STATUS TEXT COMMAND...
expect() {
    local status=0
    "${@:3}" >"$work/log" 2>&1 || status=$?
    if [[ $status != "$1" ]] || ! grep -F -- "$2" "$work/log"; then
        cat "$work/log"
        echo "error: \`${*:3}\` exited with $status; expected $1 and: $2" >&2
        exit 1
    fi
}

# With the committed PTX, this needs no GPU toolchain.
unset WARPSYNC_TOOLCHAIN
cargo test --locked --features cuda --no-run
warpsync=${CARGO_TARGET_DIR:-target}/debug/warpsync

echo "== No GPU"
expect 101 "tests need a GPU" cargo test --features cuda --test conformance every_scalar
expect 0 "not usable: no usable GPU" "$warpsync" devices
expect 2 "no usable GPU" "$warpsync" verify --device cuda
expect 0 "the GPU was NOT tested" "$warpsync" verify ballot

echo "== A driver or a GPU that is too old"
cc -shared -fPIC -Wall -Werror -DDRIVER=10020 .ci/old_driver.c -o "$work/old-driver.so"
cc -shared -fPIC -Wall -Werror -DDRIVER=12000 .ci/old_driver.c -o "$work/old-gpu.so"
while read -r library message; do
    old=(env "LD_PRELOAD=$work/$library.so" "$warpsync")
    expect 0 "$message" "${old[@]}" devices
    expect 2 "$message" "${old[@]}" verify --device cuda
    expect 0 "$message" "${old[@]}" verify ballot
done <<'MESSAGES'
old-driver supports CUDA 10.2, but warpsync needs 11.0 or later
old-gpu Tesla V100 is sm_70, but warpsync needs sm_75 or later
MESSAGES
