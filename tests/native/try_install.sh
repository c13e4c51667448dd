#!/usr/bin/env bash
# Install the package in an empty environment outside the checkout, and test it there.
#   try_install.sh PYTHON SOURCE                    the README's example, and missing extras
#   try_install.sh PYTHON SOURCE newest [tests...]  also the core of the tests
#   try_install.sh PYTHON SOURCE oldest [tests...]  the same, on the oldest dependencies
# SOURCE is a wheel, an sdist or a git URL.
set -euo pipefail
python=$1 source=$2 versions=${3:-}
shift $(($# < 3 ? $# : 3))
[ ! -f "$source" ] || source=$(realpath "$source")
checkout=$(cd "$(dirname "$0")/../.." && pwd)
place=$(mktemp -d)
trap 'rm -rf "$place"' EXIT
unset PYTHONPATH
"$python" -m venv "$place/env"
cd "$place"

install() {
    env/bin/python -m pip install --quiet --disable-pip-version-check --no-compile -c pins.txt "$@"
}

touch pins.txt
if [ "$versions" = oldest ]; then
    env/bin/python - "$checkout/pyproject.toml" <<'PYTHON' | tee pins.txt
import sys, tomllib
for requirement in tomllib.load(open(sys.argv[1], "rb"))["project"]["dependencies"]:
    print(requirement.replace(">=", "=="))
print("onnxruntime==1.21.0")  # the first with TreeEnsemble
PYTHON
fi
install "$source"
env/bin/python -I "$checkout/tests/native/bare_install.py"
install pandas  # for the README's example
env/bin/python -I -m doctest -o ELLIPSIS -o NORMALIZE_WHITESPACE "$checkout/README.md"
echo "The README's example passed."

if [ -n "$versions" ]; then
    install pytest pytest-xdist polars pyarrow matplotlib skops rich
    # The newest Python may have no onnxruntime yet.
    install onnx onnxruntime || [ "$versions" = newest ]
    cp -R "$checkout"/{tests,docs,benchmarks,conftest.py,pyproject.toml} .
    [ $# -gt 0 ] || set -- tests/{data,tree,forest,bagging,boosting,voting,stored} \
        tests/export/test_onnx.py tests/test_{estimator_checks,input_contract,progress}.py
    env/bin/python -m pytest -q -n auto --dist loadgroup "$@"
fi
