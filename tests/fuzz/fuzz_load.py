"""Fuzz the model loader with atheris.

    python -m tests.fuzz.fuzz_load -max_total_time=900 -timeout=20 -rss_limit_mb=2000

The input is a list of choices: a stored model of any format, and changes to its file's structure
and data. The checksum is then put right, and a model that loads is used. Pass a crash file to
replay it.
"""

import sys

import atheris

with atheris.instrument_imports(include=["ensemble_core"]):
    import ensemble_core  # noqa: F401

from tests.storage.common import read
from tests.storage.mutation import mutant, seeds, try_out


def one_input(data):
    source = atheris.FuzzedDataProvider(data)

    def below(n):
        return source.ConsumeIntInRange(0, n - 1)

    contents, X, y = mutant(below)
    if below(32) < 31:
        try_out(contents, X, y, n_rows=4100 if below(4) == 3 else 40)
        return
    place = below(len(contents))  # the envelope too, with its checksum left as it was
    changed = contents[:place] + source.ConsumeBytes(8) + contents[place + below(16) :]
    try:
        read(changed)
    except ValueError:
        return
    assert changed == contents, "an altered file was accepted"


if __name__ == "__main__":
    seeds()
    atheris.Setup([sys.argv[0], "-len_control=0", "-max_len=48", *sys.argv[1:]], one_input)
    atheris.Fuzz()
