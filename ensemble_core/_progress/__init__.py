"""How a fit reports its progress: to a person who watches, and to callbacks.

An estimator puts :class:`Reporting` before its other bases, which gives it ``set_callbacks``, and
opens :func:`track` once in each ``fit``. The block must end with the estimator fitted, since the
callbacks then receive it. Leaving it by any route closes the bar and tears the callbacks down.

Members that are made apart from one another go through ``gather``. If nobody is watching, that is
one call of ``grow``. Otherwise it is a call for each batch, and a callback may end it early::

    with track(self, (X, y, sample_weight), "tree", self.n_estimators, done=len(store)) as progress:
        records = progress.gather(grow, new_seeds, model_of, thread_count(self.n_jobs))
        self._keep(store.extended(records))  # there may be fewer records than seeds

Under :func:`supplied`, ``gather`` hands the whole of that work to someone else.

Steps that follow one another are bracketed by ``begin`` and ``end``::

    with track(self, (X, y, sample_weight), "round", self.n_estimators) as progress:
        while len(members) < self.n_estimators:
            progress.begin(model_so_far)
            members.append(next_member())
            if progress.end(model_so_far, {"validation score": score()}):
                break
        self._keep(members)

``model_of(new_records)`` and ``model_so_far()`` return a ``copy.copy`` of the estimator, fitted
that far. They are called only for a callback that asks for ``fitted_estimator``, and must change
nothing that the fit reads. :class:`Running` spares such a copy from walking its earlier steps
again when it is scored on the training rows.
"""

from ._running import Running
from ._status import Figures, Metric, Pace
from ._tracking import Data, Progress, Reporting, callbacks_of, supplied, track
