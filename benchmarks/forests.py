"""Trees and forests against scikit-learn's."""

from datasets import with_codes
from measure import Contender, chosen_data, measure, parser_for, print_header, print_row

MODELS = {
    "DecisionTree": "sklearn.tree",
    "RandomForest": "sklearn.ensemble",
    "ExtraTrees": "sklearn.ensemble",
}


def main() -> None:
    options = parser_for(__doc__, MODELS, ["100k", "regression"]).parse_args()
    print_header()
    for dataset in chosen_data(options):
        for stem in options.models:
            params = {} if stem == "DecisionTree" else {"n_estimators": options.trees}
            ours = measure(Contender("ensemble_core", stem, params), dataset, options)
            peer = measure(Contender(MODELS[stem], stem, params, with_codes), dataset, options)
            print_row(dataset.name, stem, "scikit-learn", ours, peer)


if __name__ == "__main__":
    main()
