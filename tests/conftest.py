"""Under ``make sanitize``, skip the tests that AddressSanitizer makes meaningless."""

import os

import pytest


def pytest_collection_modifyitems(items):
    if os.environ.get("ENSEMBLE_CORE_SANITIZE") != "1":
        return
    for item in items:
        if mark := item.get_closest_marker("not_sanitized"):
            item.add_marker(pytest.mark.skip(reason=mark.kwargs["reason"]))
