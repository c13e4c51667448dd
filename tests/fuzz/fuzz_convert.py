"""Fuzz the readers of XGBoost's, LightGBM's and CatBoost's model files with atheris.

    python -m tests.fuzz.fuzz_convert -max_total_time=900 -timeout=20 -rss_limit_mb=2000

The input is a list of choices: a file, and changes to its values, lines or bytes. A model that
converts is used. Pass a crash file to replay it.
"""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris

with atheris.instrument_imports(include=["ensemble_core"]):
    import ensemble_core  # noqa: F401

from tests.convert.mutation import mutant, try_out


def one_input(path, data):
    source = atheris.FuzzedDataProvider(data)

    def below(n):
        return source.ConsumeIntInRange(0, n - 1)

    try_out(mutant(below), path, is_thorough=below(4) == 3)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        options = [sys.argv[0], "-len_control=0", "-max_len=32", *sys.argv[1:]]
        atheris.Setup(options, partial(one_input, Path(folder, "model")))
        atheris.Fuzz()
