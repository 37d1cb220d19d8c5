# The committed PTX is what the source compiles to, and ptxas takes it.
committed=$(mktemp -d)
cp -p ptx/* "$committed"
# The later steps test what was committed, so this puts it back.
trap 'rm ptx/*; cp -p "$committed"/* ptx/; rm -r "$committed"' EXIT

rm ptx/*.ptx ptx/source.hash
cargo run --locked --package warpsync-build --example ship
if ! diff --brief --recursive "$committed" ptx; then
    echo 'error: ptx/ is stale. Run `cargo run -p warpsync-build --example ship`, and commit it' >&2
    exit 1
fi

for module in ptx/*.ptx; do
    for target in "$(sed -n 's/^\.target \(sm_[0-9]*\).*/\1/p' "$module")" sm_90; do
        echo "Assembling $module for $target"
        "$WARPSYNC_CUDA/bin/ptxas" -arch="$target" "$module" -o /dev/null
    done
done
