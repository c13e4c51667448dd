"""The one boosting driver. Estimators only translate their parameters, and run its rounds.

A :class:`Driver` adds one round at each ``step()``, by the rules of a :class:`Config`, and reaches
rows only through :class:`Shards`. It has no loop of its own: when to stop, what to print and whom
to call back belong to the front end. ``booster()`` returns the model so far, a :class:`Booster`.

What shards send is small (histograms, partial sums, samples for bins and thresholds), with one
exception: the absolute, Huber and quantile losses gather every row's residual to refit leaves.

Writing a front end
-------------------
Subclass ``BoostedClassifier`` or ``BoostedRegressor`` from ``boosting._base``, which bring every
prediction method, the importances and pickling. ``boosting._boosted_fit`` is a full example::

    @fit_method
    def fit(self, X, y, sample_weight=None):
        problem = self._read_problem(X, y, sample_weight, resumes=False)
        config = Config(
            loss=Loss("squared_error"),
            growth=Growth("newton", max_depth=self.max_depth, reg_lambda=self.reg_lambda),
            learning_rate=self.learning_rate,
            seed=seed_of(self.random_state),
            n_jobs=self.n_jobs,
        )
        driver = Driver(Shards.of(problem.rows), problem.schema.n_categories, config)
        for _ in range(self.n_estimators):
            driver.step()
        return self._adopt(driver.booster(), problem)

Where each need is met:

- Validation rows: ``problem.hold_out`` or ``problem.read_more``, then ``driver.watch``, once for
  each set. The result has the set's ``loss()`` and ``raw()`` as of the last round, and
  ``self._stand_in`` makes from those an estimator that a scikit-learn scorer can call cheaply.
- Warm start: pass ``previous=self._booster`` and the first fit's seed. The rounds that follow are
  those of one longer fit.
- Classical gradient boosting: ``tree_method="exact"`` and ``Growth("squared_error", ...)`` split
  on the variance of the negative gradient, with every limit that a tree has; leaves take a Newton
  step, times (K - 1) / K for K > 2 classes, or are refitted. ``Loss.huber_alpha`` sets δ anew each
  round, ``Config.scores_sample`` fills ``driver.sample_losses``, and ``booster.tree(round, k)`` is
  a ``Tree`` whose values are not yet multiplied by the learning rate.
- An ``init`` estimator: set ``Rows.offset`` and ``Config.base_score=0``, and override ``_offset``
  so that predictions start from it too.
- Other libraries' habits: ``Loss("softmax", K, parameter=2)`` doubles the Hessian,
  ``Loss.quantile_rule`` picks the definition of a quantile, and ``Config.category_smoothing`` and
  ``min_category_rows`` tame rare categories.
"""

from ._booster import Booster
from ._config import Config, Sampling, Stream
from ._derived import DerivedFeatures
from ._loss import LOSSES, REGRESSION_LOSSES, Loss, apply_link, class_loss, regression_kind
from ._rounds import Driver, Watched
from ._shard import Ints, Rows, Shard, Shards
from ._statistics import encode_in_order, telling_columns

__all__ = [
    "LOSSES",
    "REGRESSION_LOSSES",
    "Booster",
    "Config",
    "DerivedFeatures",
    "Driver",
    "Ints",
    "Loss",
    "Rows",
    "Sampling",
    "Shard",
    "Shards",
    "Stream",
    "Watched",
    "apply_link",
    "class_loss",
    "encode_in_order",
    "regression_kind",
    "telling_columns",
]
