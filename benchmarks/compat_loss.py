"""Test loss of the compat classes at their defaults, over the libraries' in DIR/peers.json."""

import argparse
import json
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean

from datasets import stored_in
from sklearn.metrics import log_loss, root_mean_squared_error

from ensemble_core import compat

STEMS = {"xgboost": "XGB", "lightgbm": "LGBM", "catboost": "CatBoost"}


def held_out_loss(library: str, dataset) -> float:
    X, X_test, y, y_test = replace(dataset, test_size=0.25).load()
    params = {"verbose": 0} if library == "catboost" else {}
    if dataset.is_classification:
        model = getattr(compat, STEMS[library] + "Classifier")(**params).fit(X, y)
        return log_loss(y_test, model.predict_proba(X_test))
    model = getattr(compat, STEMS[library] + "Regressor")(**params).fit(X, y)
    return root_mean_squared_error(y_test, model.predict(X_test))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--libraries", nargs="+", choices=STEMS, default=list(STEMS))
    parser.add_argument("--skip", nargs="+", default=[], help="names of tables to leave out")
    options = parser.parse_args()
    peers = json.loads((options.data / "peers.json").read_text())["results"]
    datasets = [each for each in stored_in(options.data) if each.name not in options.skip]
    for library in options.libraries:
        ratios = []
        for dataset in datasets:
            loss = held_out_loss(library, dataset)
            ratios.append(loss / peers[dataset.name][library]["loss"])
            print(f"{library:9}{dataset.name:20}{loss:10.5f}{ratios[-1]:8.3f}", flush=True)
        print(f"{library:9}{'geometric mean':30}{geometric_mean(ratios):8.3f}", flush=True)


if __name__ == "__main__":
    main()
