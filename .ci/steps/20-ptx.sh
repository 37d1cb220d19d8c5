# The committed PTX and headers are what the source compiles to, and ptxas takes the PTX.
cargo run --locked --package warpsync-regenerate -- --check

for module in host/generated/*.ptx; do
    own=${module##*-sm} && own=sm_${own%.ptx}
    printf -- "-arch=%s $module\n" "$own" sm_90
done | xargs --verbose -P "$(nproc)" -L 1 "$WARPSYNC_CUDA/bin/ptxas" -o /dev/null
