#!/usr/bin/env bash
# The tests under AddressSanitizer, UndefinedBehaviorSanitizer and bounds checks, on Linux.
#   tests/native/sanitize.sh PYTHON [arguments for pytest]
# It works on a copy of the tree in build/sanitize, so the ordinary modules stay as they are.
set -euo pipefail
python=$(realpath --no-symlinks "$1")
shift
cd "$(dirname "$0")/../.."

copy=build/sanitize
mkdir -p $copy
rm -rf $copy/{pyx,tests,docs,benchmarks}
find $copy -path "$copy/ensemble_core/*" -name '*.py' -delete
tar -c --format=posix --exclude='*.so' --exclude=__pycache__ \
    setup.py conftest.py pyproject.toml *.md LICENSE pyx ensemble_core tests docs benchmarks |
    tar -x -C $copy
cd $copy

export CC="${CACHE:-} clang" CXX="${CACHE:-} clang++" ENSEMBLE_CORE_SANITIZE=1
"$python" setup.py --quiet build_ext --inplace

# Python is not instrumented, so the runtime is preloaded, with the C++ library whose throws it
# intercepts. Python never frees everything, so the check for leaks is off.
runtime=$(clang++ -print-file-name="libclang_rt.asan-$(uname -m).so")
[ -f "$runtime" ] || runtime=$(clang++ -print-file-name=libclang_rt.asan.so)
export ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:malloc_context_size=2
export UBSAN_OPTIONS=print_stacktrace=1 PYTHONPATH=$PWD
# A failed bounds check in a function that cannot raise is only reported: make that a failure.
LD_PRELOAD="$runtime $(clang++ -print-file-name=libstdc++.so)" exec "$python" -m pytest -q \
    --capture=sys -W error::pytest.PytestUnraisableExceptionWarning "$@"
