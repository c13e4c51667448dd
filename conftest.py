"""The examples and tests open no window. MLflow tracks to a temporary folder, and sends nothing."""

import os

import pytest

os.environ["MPLBACKEND"] = "agg"
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"


@pytest.fixture(scope="session", autouse=True)
def _track_locally(tmp_path_factory):
    folder = (tmp_path_factory.mktemp("mlflow") / "runs").as_uri()
    os.environ.update(
        MLFLOW_TRACKING_URI=folder, MLFLOW_REGISTRY_URI=folder, MLFLOW_ALLOW_FILE_STORE="true"
    )


@pytest.fixture(autouse=True)
def _skip_without_skl2onnx(request):
    """Its releases lag behind scikit-learn's, and then cannot be imported."""
    if "skl2onnx" in request.node.name:
        pytest.importorskip("skl2onnx", exc_type=ImportError)
