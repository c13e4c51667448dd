"""Trees and forests against scikit-learn's, and against scikit-learn-intelex where it runs."""

from importlib.util import find_spec

from datasets import with_codes, with_filled_codes
from measure import Contender, run_from_shell

MODELS = ["DecisionTree", "RandomForest", "ExtraTrees", "IsolationForest", "binned"]


def contenders(model: str, n_trees: int) -> tuple[Contender, dict[str, Contender]]:
    """Return ours, and the peers by name. "binned" is a random forest on 256 bins."""
    params = {} if model == "DecisionTree" else {"n_estimators": n_trees}
    if model == "binned":
        params["max_bins"] = 256
        peer = Contender("sklearnex.ensemble", "RandomForest", params, with_filled_codes)
        peers = {"scikit-learn-intelex": peer} if find_spec("sklearnex") else {}
        return Contender("ensemble_core", "RandomForest", params), peers
    module = "sklearn.tree" if model == "DecisionTree" else "sklearn.ensemble"
    peer = Contender(module, model, params, with_codes)
    return Contender("ensemble_core", model, params), {"scikit-learn": peer}


if __name__ == "__main__":
    run_from_shell(__doc__, contenders, MODELS, ["100k", "regression"])
