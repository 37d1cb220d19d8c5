# Builds a `warpsync new` project for the GPU, and meets the builder as a user does.
. .ci/reuse.sh

"$(built_command)" new "$work/my project" --path "$checkout"
cd "$work/my project"
export CARGO_TARGET_DIR=$outside_target

build() { cargo build --features cuda "$@" >"$work/log" 2>&1; }
must_build() { build "$@" || { cat "$work/log"; fail "the project does not build"; }; }
must_say() { grep -qF -- "$1" "$work/log" || { cat "$work/log"; fail "the build did not say: $1"; }; }
must_refuse() {
    if build; then fail "the build passed, but should have said: $1"; fi
    for words; do must_say "$words"; done
}
# Sets `ptx` to the file that the program embeds.
find_ptx() {
    ptx=$(cargo build --quiet --features cuda --message-format=json |
        sed -n 's|.*"out_dir":"\([^"]*/my-project-[0-9a-f]*/out\)".*|\1/warpsync_ptx-sm75.ptx|p')
}

echo "== On stock Rust, the test passes and the program runs"
on_stock_rust cargo test >"$work/log" 2>&1 || { cat "$work/log"; fail "the test fails"; }
must_say "ignored, it needs a GPU"
on_stock_rust cargo run --quiet | grep -F "end in 6: Bin { count: 200, largest: 992016 }"
if grep -F 'name = "clap' Cargo.lock; then fail "the project depends on clap"; fi

echo "== With the ptx feature and no CUDA, the test runs the PTX, and names a race that only the PTX has"
check_ptx() { env -u CUDA_LIBRARY_PATH -u WARPSYNC_CUDA -u LD_LIBRARY_PATH cargo test --features ptx "$@" >"$work/log" 2>&1; }
check_ptx || { cat "$work/log"; fail "the test of the PTX fails"; }
cp kernels/src/lib.rs "$work/lib.rs"
sed -i '/let mut bin =/i #[cfg(target_arch = "nvptx64")] samples.write(0, sample);' kernels/src/lib.rs
if check_ptx; then fail "the race in the PTX was missed"; fi
must_say "data race on \`samples[0]\`"
must_say "kernels/src/lib.rs:$(grep -n 'samples.write' kernels/src/lib.rs | cut -d: -f1):"
cp "$work/lib.rs" kernels/src/lib.rs

echo "== A feature that only cargo's unification turns on is refused at the launch"
cp Cargo.toml "$work/manifest"
printf '\n[features]\nlarge = []\n' >>kernels/Cargo.toml
must_miss_large() {
    if check_ptx "$@"; then fail "the PTX lacks a feature, and was run"; fi
    must_say 'has `large` only on the host'
}
must_miss_large --features kernels/large
printf '[dev-dependencies]\nkernels = { package = "my-project-kernels", path = "kernels", features = ["large"] }\n' >>Cargo.toml
must_miss_large
sed 's|^members = .*|members = ["kernels", "sibling"]|' "$work/manifest" >Cargo.toml
mkdir -p sibling/src
touch sibling/src/lib.rs
cat >sibling/Cargo.toml <<'MANIFEST'
package = { name = "sibling", edition = "2024" }
dependencies.my-project-kernels = { path = "../kernels", features = ["large"] }
MANIFEST
must_miss_large --workspace
sed -i 's|\.embed()|.one_sided_feature("large").embed()|' build.rs
check_ptx --workspace || { cat "$work/log"; fail "a one-sided feature was refused"; }
cp "$work/manifest" Cargo.toml

echo "== With the cuda feature, the PTX assembles; no edit, no rebuild"
must_build
find_ptx
grep -F ".entry tally(" "$ptx"
"$WARPSYNC_CUDA/bin/ptxas" -arch=sm_75 "$ptx" -o "$work/project.cubin"
must_build
if grep Compiling "$work/log"; then fail "a build with no edit compiled something"; fi

echo "== An edit rebuilds, and a barrier between two like branches stays one barrier"
cat >>kernels/src/lib.rs <<'KERNEL'

#[kernel]
pub fn copy(input: Global<u32>, output: Global<u32>, n: u32) {
    use warpsync_kernels::{Group, block};
    let rank = grid().rank();
    let inside = rank < n as usize;
    let value = if inside { input.read(rank) } else { 0 };
    block().sync();
    if inside {
        output.write(rank, value);
    }
}
KERNEL
one_barrier() {
    find_ptx
    local barriers
    barriers=$(sed -n '/\.entry copy(/,/^}/p' "$ptx" | grep -cE '^\s*(bar|barrier)(\.cta)?\.sync')
    test "$barriers" = 1 || fail "the kernel holds $barriers barriers"
}
must_build
one_barrier

echo "== The PTX holds no path of this machine"
strings_in_ptx() {
    sed -n 's/.*\.b8 .* = {\(.*\)};/\1/p' "$ptx" | awk -F', ' '{ for (i = 1; i <= NF; i++) printf "%c", $i; print "" }'
}
strings_in_ptx | grep -aF kernels/src/lib.rs
if strings_in_ptx | grep -aF -e "$checkout" -e "$work" -e "$WARPSYNC_TOOLCHAIN" -e "$HOME/"; then
    fail "an absolute path is in the PTX"
fi

echo "== The user's profile and cargo configuration do not change the PTX"
cp "$ptx" "$work/before.ptx"
mkdir .cargo
cat >.cargo/config.toml <<'CONFIG'
[build]
dep-info-basedir = "."
[target.nvptx64-nvidia-cuda]
rustflags = ["-Copt-level=0"]
CONFIG
cat >>Cargo.toml <<'PROFILE'
[profile.release]
lto = false
debug = true
[profile.release.package.my-project-kernels]
opt-level = 0
debug = true
PROFILE
must_build
one_barrier
instructions() { grep -E '^\s+[a-z@]' "$1" | awk '{ print $1 }'; }
diff <(instructions "$work/before.ptx") <(instructions "$ptx")
must_build
if grep Compiling "$work/log"; then fail "with that configuration, every build recompiles"; fi

echo "== Two builds at once, which share the folder of the GPU build"
cargo check --quiet --features cuda --release
echo >>kernels/src/lib.rs
cargo check --quiet --features cuda --release &
must_build
wait $!
one_barrier

echo "== A compile error shows as rustc printed it"
cp kernels/src/lib.rs "$work/lib.rs"
printf '#[cfg(target_arch = "nvptx64")]\nconst BROKEN: u32 = "text";\n' >>kernels/src/lib.rs
must_refuse "error[E0308]: mismatched types" "--> kernels/src/lib.rs:" 'const BROKEN: u32 = "text";'
grep -v panic_handler "$work/lib.rs" >kernels/src/lib.rs
must_refuse 'help: add `warpsync_kernels::panic_handler!();`'
cp "$work/lib.rs" kernels/src/lib.rs

echo "== A [patch] that the GPU build would miss is refused"
mkdir -p "$work/elsewhere/src"
printf '[package]\nname = "elsewhere"\nedition = "2024"\n' >"$work/elsewhere/Cargo.toml"
touch "$work/elsewhere/src/lib.rs"
printf '[patch.crates-io]\nelsewhere.path = "../elsewhere"\n' >>Cargo.toml
sed -i 's|new("kernels")|new("../elsewhere")|' build.rs
must_refuse "the kernel crate is outside that workspace"
sed -i 's|new("../elsewhere")|new("kernels")|' build.rs
must_build

# pretend NAME RELEASE: makes a toolchain that only says what it is, and prints its root.
pretend() {
    mkdir -p "$work/$1/bin"
    printf '#!/bin/sh\n[ "$1" = -vV ] && echo "release: %s" || echo "%s"\n' "$2" "$work/$1" >"$work/$1/bin/rustc"
    chmod +x "$work/$1/bin/rustc"
    echo "$work/$1"
}

echo "== A toolchain that lacks parts, is too old or is untested is told what to do"
WARPSYNC_TOOLCHAIN=$(pretend bare 1.95.0) must_refuse "rustup component add rust-src llvm-tools"
WARPSYNC_TOOLCHAIN=$(pretend old 1.94.1) must_refuse "Rust 1.94.1 is too old"
WARPSYNC_TOOLCHAIN=$(pretend new 1.999.0) must_refuse "not been tested with Rust 1.999.0" WARPSYNC_TRY_UNTESTED_RUST=1

echo "== An untested Rust can be tried, with a warning"
cat >"$work/new/bin/rustc" <<SCRIPT
#!/bin/sh
[ "\$1" = -vV ] || exec "$WARPSYNC_TOOLCHAIN/bin/rustc" "\$@"
"$WARPSYNC_TOOLCHAIN/bin/rustc" -vV | sed 's/^release: .*/release: 1.999.0/'
SCRIPT
ln -s "$WARPSYNC_TOOLCHAIN/bin/cargo" "$work/new/bin"
WARPSYNC_TOOLCHAIN=$work/new WARPSYNC_TRY_UNTESTED_RUST=1 must_build
must_say "the kernels are compiled with Rust 1.999.0"

echo "== With none chosen, the builder finds a toolchain that is installed"
PATH=$PATH:$WARPSYNC_TOOLCHAIN/bin WARPSYNC_TOOLCHAIN= must_build
one_barrier
