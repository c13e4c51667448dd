"""Trees and forests against scikit-learn's."""

from datasets import Generated, stored_in, with_codes
from measure import Contender, measure, parser_for, print_header, print_row

MODELS = {"DecisionTree": "sklearn.tree", "RandomForest": "sklearn.ensemble"}
MODELS["ExtraTrees"] = "sklearn.ensemble"


def main() -> None:
    parser = parser_for(__doc__, MODELS)
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--rows", type=int, default=100_000, help="of the generated data")
    options = parser.parse_args()
    generated = [Generated(options.rows, True), Generated(options.rows, False)]
    print_header("scikit-learn")
    for dataset in stored_in(options.data) if options.data else generated:
        for stem in options.models:
            params = {} if stem == "DecisionTree" else {"n_estimators": options.trees}
            ours = measure(Contender("ensemble_core", stem, params), dataset, options)
            peer = measure(Contender(MODELS[stem], stem, params, with_codes), dataset, options)
            print_row(dataset.name, stem, ours, peer)


if __name__ == "__main__":
    main()
