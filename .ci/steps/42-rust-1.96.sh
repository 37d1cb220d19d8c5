# Rust 1.96 compiles PTX too. Every other step uses 1.95, as the committed PTX does.
environment=$(bash scripts/toolchain.sh 1.96)
eval "$environment"
"$WARPSYNC_TOOLCHAIN/bin/rustc" --version | grep -F "rustc 1.96."

# Each pass of the builder, with its PTX run on the interpreter and assembled by ptxas. The host is 1.95.
compiler_tests() { cargo test --locked --package warpsync-compiler-tests "$@"; }
compiler_tests --test emitted -- --skip shipped
compiler_tests --test built -- identity lines many_kernels overlap undone unusual
