#!/usr/bin/env bash
# Install the wheel of dist/ in an empty environment outside the checkout, and test it there.
#   tests/native/try_wheel.sh PYTHON newest             the README's example, and missing extras
#   tests/native/try_wheel.sh PYTHON oldest [tests...]  also the tests, on the oldest dependencies
set -euo pipefail
python=$1 versions=$2
shift 2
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
PYTHON
fi
install "$checkout"/dist/*.whl
env/bin/python -I "$checkout/tests/native/bare_install.py"
install pandas  # for the README's example
env/bin/python -I -m doctest -o ELLIPSIS -o NORMALIZE_WHITESPACE "$checkout/README.md"
echo "The README's example passed."

if [ "$versions" = oldest ]; then
    install pytest polars pyarrow matplotlib skops rich onnx onnxruntime==1.21.0  # the first with TreeEnsemble
    cp -R "$checkout"/{tests,docs,benchmarks,conftest.py,pyproject.toml} .
    [ $# -gt 0 ] || set -- tests/{data,tree,forest,bagging,boosting,voting,stored} \
        tests/export/test_onnx.py tests/test_{estimator_checks,input_contract,progress}.py
    env/bin/python -m pytest -q "$@"
fi
