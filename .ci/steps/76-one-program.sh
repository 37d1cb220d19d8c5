# The GPU gets the program that the host has, from vendored crates and with no registry.
. .ci/reuse.sh

mkdir -p "$work/app"/{.cargo,src,kernels/src,common/src}
cd "$work/app"
cat >Cargo.toml <<MANIFEST
package = { name = "app", version = "0.1.0", edition = "2024" }
features = { large = ["kernels/large", "kernels/std"], odd = ["common/odd"] }
dependencies.common = { version = "0.1.0", path = "common" }
dependencies.kernels = { version = "0.1.0", path = "kernels", default-features = false }
build-dependencies.warpsync-build = { version = "0.1.0", path = "$checkout/builder" }
workspace = {}
MANIFEST
cat >kernels/Cargo.toml <<'MANIFEST'
package = { name = "kernels", version = "0.1.0", edition = "2024" }
features = { default = ["small"], small = [], large = [], std = [] }
dependencies.common = { version = "0.1.0", path = "../common" }
MANIFEST
printf 'package = { name = "common", version = "0.1.0", edition = "2024" }\nfeatures.odd = []\n' >common/Cargo.toml
cat >common/src/lib.rs <<'SOURCE'
#![no_std]
pub const EXTRA: usize = match option_env!("EXTRA") { Some(text) => text.len(), None => 0 };
SOURCE
cat >kernels/src/lib.rs <<'SOURCE'
#![cfg_attr(not(feature = "std"), no_std)]
#[cfg(target_arch = "nvptx64")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }
#[unsafe(no_mangle)]
pub extern "C" fn size() -> usize {
    common::EXTRA + if cfg!(feature = "small") { 1600 } else if cfg!(feature = "large") { 6400 } else { 3200 }
}
SOURCE
cat >src/main.rs <<'SOURCE'
fn main() {
    let [(_, ptx)] = include!(concat!(env!("OUT_DIR"), "/warpsync_ptx.rs"));
    assert!(ptx.contains(&format!(", {};", kernels::size())), "{ptx}");
    println!("{}", kernels::size());
}
SOURCE
script() { echo "fn main() { warpsync_build::Builder::new(\"kernels\").enabled(true)$1.embed() }" >build.rs; }
script ""
cp "$checkout/Cargo.lock" .
cargo vendor --quiet "$work/vendor"
printf '[source.crates-io]\nreplace-with = "vendored"\n[source.vendored]\ndirectory = "%s"\n' "$work/vendor" >.cargo/config.toml
export CARGO_HOME=$work/home CARGO_NET_OFFLINE=true CARGO_TARGET_DIR=$work/target

both_give() { test "$(cargo run --quiet "${@:2}")" = "$1" || fail "the two sides do not both give $1"; }
must_refuse() { must_fail "$1" cargo build "${@:2}"; }

echo "== The host's features reach the GPU, except std"
both_give 3200
both_give 6400 --features large

echo "== A variable that a dependency reads rebuilds the PTX"
EXTRA=abc both_give 3203
both_give 3200

echo "== A feature on one side only is refused, unless it is said to be harmless"
must_refuse 'common/Cargo.toml is on for the simulator only' --features odd
script '.feature("large")'
must_refuse 'kernels/Cargo.toml is on for the GPU only'
script '.one_sided_feature("odd")'
both_give 3200 --features odd

echo "== A wrapper that measures coverage is for the host alone"
cat >"$work/coverage" <<'SCRIPT'
#!/bin/sh
case "$*" in *nvptx64*) exec "$@" -Cinstrument-coverage ;; *) exec "$@" ;; esac
SCRIPT
chmod +x "$work/coverage"
RUSTC_WRAPPER=$work/coverage EXTRA=ab both_give 3202

echo "== As a dependency, it gets the other workspace's patches and versions, and its source stays clean"
mkdir -p "$work"/{outer/src,outer/itoa/src,library}
cp -r Cargo.toml build.rs src kernels common "$work/library"
cp -r .cargo Cargo.lock "$work/outer"
(
    cd "$work/library"
    sed 's/^fn main/pub fn main/' src/main.rs >src/lib.rs
    echo 'dependencies.itoa = "1"' >>kernels/Cargo.toml
    sed -i 's/common::EXTRA/itoa::PATCHED/' kernels/src/lib.rs
    cd ../outer
    cat >Cargo.toml <<'MANIFEST'
package = { name = "outer", edition = "2024" }
dependencies.app = { path = "../library", features = ["large"] }
patch.crates-io.itoa.path = "itoa"
MANIFEST
    echo 'fn main() { app::main() }' >src/main.rs
    cp -r "$work/vendor/itoa/." itoa
    echo 'pub const PATCHED: usize = 7;' >>itoa/src/lib.rs
    before=$(find ../library | sort)
    both_give 6407
    sed -i 's/PATCHED: usize = 7/PATCHED: usize = 8/' itoa/src/lib.rs
    (cd .. && both_give 6408 --manifest-path outer/Cargo.toml --config outer/.cargo/config.toml)

    echo "== A patch that it cannot see is refused by name"
    sed -i '/^patch/d' Cargo.toml
    sed -i 's/itoa::PATCHED/0/' ../library/kernels/src/lib.rs
    must_refuse "the GPU would get the published itoa" --config 'patch.crates-io.itoa.path="itoa"'
    test "$(find ../library | sort)" = "$before" || fail "the source was written to"
)

echo "== A package, which lacks the kernel crate, says what to do"
cargo package --quiet --no-verify --allow-dirty --exclude-lockfile --package app
tar -xmzf "$CARGO_TARGET_DIR/package/app-0.1.0.crate" -C "$work"
for crate in common="$PWD/common" kernels="$PWD/kernels" warpsync-build="$checkout/builder"; do
    echo "patch.crates-io.${crate%%=*}.path = '${crate#*=}'"
done | cat - .cargo/config.toml >"$work/patches.toml"
cd "$work/app-0.1.0"
must_refuse 'To publish a program with its kernels' --config "$work/patches.toml"
