#!/usr/bin/env bash
# Installs what warpsync's development needs from conda-forge and PyPI, and prints the environment to use:
#
#   eval "$(scripts/toolchain.sh)"
#
# With a release, such as 1.96, it is that Rust which compiles PTX, and not that of rust-toolchain.toml.
#
# It installs into .toolchain/, with micromamba, and only what is not there yet. WARPSYNC_TOOLCHAIN
# (a Rust that compiles PTX) and WARPSYNC_CUDA (a CUDA root) name installs to use instead.
set -euo pipefail
export RUSTUP_AUTO_INSTALL=0
cd "$(dirname "$0")/.."
home=$PWD/.toolchain

# install NAME ARGUMENT...: makes the environment NAME, and prints its path.
install() {
    local prefix=$home/$1
    if [[ ! -e $prefix/complete ]]; then
        command -v micromamba >/dev/null || {
            echo "error: installing $1 needs micromamba: see https://mamba.readthedocs.io" >&2
            return 1
        }
        echo "Installing ${*:2} into $prefix" >&2
        rm -rf "$prefix"
        micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "${@:2}" >&2 || return
        touch "$prefix/complete"
    fi
    echo "$prefix"
}

version=$(sed -n 's/^channel = "\(.*\)"/\1/p' rust-toolchain.toml)
install_rust() { install "$1" --no-deps {rust,rust-src,rust-std-x86_64-unknown-linux-gnu}="$2"; }
rust=${WARPSYNC_TOOLCHAIN:-$(install_rust rust "$version")}
for_ptx=$rust
if (($#)); then for_ptx=$(install_rust "rust-$1" "$1"); fi
cuda=${WARPSYNC_CUDA:-$(install cuda cuda-version=13.0 cuda-{nvcc,driver-dev,cuobjdump,nvdisasm,cccl})}

# The benchmarks' peer is the newest CUB, which NVIDIA publishes on PyPI before conda-forge has it.
cccl=$home/cccl-3.5/nvidia/cu13/include/cccl
[[ -d $cccl ]] || python3 -m pip install --quiet --no-deps --target "$home/cccl-3.5" nvidia-cuda-cccl==13.3.5.0.6 >&2

path=$PATH
# The machine's own Rust builds the host code if it can, since that is what users have.
if ! { rustc --version | grep -qF "rustc $version" && cargo clippy --version && cargo fmt --version; } &>/dev/null; then
    path=$rust/bin:$path
fi
if ! command -v cmake >/dev/null; then
    path=$path:$(install cmake 'cmake>=3.24' make)/bin
fi

printf 'export %s=%q\n' RUSTUP_AUTO_INSTALL 0 WARPSYNC_TOOLCHAIN "$for_ptx" WARPSYNC_CUDA "$cuda" \
    WARPSYNC_CCCL "$cccl" CUDA_LIBRARY_PATH "$cuda" PATH "$path"
