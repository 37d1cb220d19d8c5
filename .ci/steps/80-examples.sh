# Compiles everything in examples/ that needs a GPU to run.
. .ci/reuse.sh

echo "== The Rust examples, with their PTX"
cargo clippy --quiet --package warpsync-examples --features gpu --all-targets -- -D warnings

echo "== The CMake project, for the oldest GPU and a recent one"
command -v cmake >/dev/null || fail "this step needs cmake 3.24 or later"
cmake -S examples/cuda -B "$work/cmake" --log-level=WARNING \
    -DWARPSYNC_COMMAND="$(built_command)" -DCMAKE_CUDA_COMPILER="$WARPSYNC_CUDA/bin/nvcc" \
    -DCMAKE_CUDA_ARCHITECTURES="75;90" -DCMAKE_COMPILE_WARNING_AS_ERROR=ON -DCMAKE_C_FLAGS="-Wall -Wextra -pedantic"
cmake --build "$work/cmake"

echo "== The CuPy script parses"
python3 -c 'import ast, sys; ast.parse(open(sys.argv[1]).read())' examples/python/cupy_kernels.py
