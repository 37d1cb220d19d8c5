# The Python example, as far as it needs no GPU, and the C header of its kernel crate.
. .ci/reuse.sh

cargo test --locked --package warpsync-torch-example
cargo clippy --locked --package warpsync-torch-example --features python -- -D warnings

echo "== The module builds, and loads on a mock of the driver"
python3 -m venv "$work/python"
"$work/python/bin/pip" install --quiet maturin numpy pytest
"$work/python/bin/maturin" build --locked --manifest-path examples/torch/Cargo.toml --out "$work/wheels"
"$work/python/bin/pip" install --quiet "$work"/wheels/*.whl
cc -shared -fPIC tests/driver/mock.c -o "$work/libcuda.so.1"
LD_LIBRARY_PATH=$work "$work/python/bin/pytest" -q -p no:cacheprovider examples/torch/tests/test_no_gpu.py
python3 -m py_compile examples/torch/tests/test_gpu.py

echo "== A C program compiles against the crate's header"
CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-target} "$(built_command)" ptx --kernels examples/torch/kernels --out "$work/own"
"$WARPSYNC_CUDA/bin/nvcc" -c -Xcompiler -Wall,-Wextra,-Werror -I "$work/own" examples/cuda/own_kernel.c -o "$work/own.o"
