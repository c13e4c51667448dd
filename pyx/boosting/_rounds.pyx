"""The loop over rounds: trainers advance in step, without the GIL, until a rule stops them."""

import numpy as np

from libc.stdint cimport int64_t

from ._stopping cimport StoppingRule
from ._support cimport Vector
from ._trainer cimport Trainer
from ._worker_pool cimport run_raising_task, run_subtasks

cdef enum:
    ROUNDS_AT_A_TIME = 10  # of each of several trainers, between two looks at their scores


cdef void boost_task(void* context, int64_t index, int _worker) noexcept nogil:
    """Trainers that call Python are never run this way, so none raises."""
    (<Trainer>(<Rounds>context).trainers[index]).boost_to((<Rounds>context).goal)


cdef int advance_task(void* rounds) except -1 nogil:
    return (<Rounds>rounds).advance_to_stop()


cdef class Rounds:
    """Up to ``limit`` rounds of ``trainers`` that measure the same metrics.

    Their scores are averaged by ``shares``. ``n_together`` of them run at a time, as tasks of the
    pool; if that is more than 1, none may call Python. Any one of the ``rules`` stops the loop,
    unless it ``needs_all``.
    """

    cdef Vector[void*] trainers, rules
    cdef Vector[double] shares, means
    cdef object keep_alive
    cdef int n_together
    cdef int64_t first, limit, stop, goal, n_metrics
    cdef readonly int64_t n_rounds
    cdef bint needs_all, is_exhausted

    def __init__(
        self, list trainers, list shares, list rules, bint needs_all, int64_t limit, int n_together
    ):
        cdef Trainer trainer = trainers[0]
        cdef StoppingRule rule
        self.keep_alive, self.limit, self.n_together = (trainers, rules), limit, n_together
        self.first = self.goal = self.n_rounds = trainer.n_rounds
        self.n_metrics, self.needs_all = trainer.n_scores, needs_all
        self.trainers.resize_or_raise(len(trainers))
        self.shares.resize_or_raise(len(trainers))
        self.rules.resize_or_raise(len(rules))
        for i, trainer in enumerate(trainers):
            if trainer.n_rounds != self.first or trainer.n_scores != self.n_metrics:
                raise ValueError("The trainers must have the same rounds and metrics.")
            trainer.scores.clear()
            self.trainers[i], self.shares[i] = <void*>trainer, shares[i]
        for i, rule in enumerate(rules):
            if not 0 <= rule.metric < self.n_metrics:
                raise ValueError("A stopping rule follows a metric that is not measured.")
            self.rules[i] = <void*>rule
        self.count_exhausted()

    @property
    def goes_on(self):
        """Whether the limit and the rules allow another round."""
        return self.n_rounds < self.limit and not self.is_exhausted

    def scores(self, bint only_last=False):
        """Return a row for each round of this loop, and a column for each metric."""
        cdef int64_t first = self.n_rounds - self.first - 1 if only_last else 0
        result = np.empty((self.n_rounds - self.first - first, self.n_metrics))
        cdef double[::1] flat = result.reshape(-1)
        cdef int64_t i
        for i in range(flat.shape[0]):
            flat[i] = self.means[first * self.n_metrics + i]
        return result

    def advance(self, int64_t n_rounds):
        """Add so many rounds, or as many as are allowed."""
        self.stop = min(self.limit, self.n_rounds + n_rounds)
        with nogil:
            run_raising_task(advance_task, <void*>self)

    cdef int advance_to_stop(self) except -1 nogil:
        cdef size_t i, n_trainers = self.trainers.size()
        while self.n_rounds < self.stop and not self.is_exhausted:
            if self.n_rounds == self.goal:
                self.goal = min(self.limit, self.goal + (ROUNDS_AT_A_TIME if n_trainers > 1 else 1))
                if self.n_together > 1:
                    run_subtasks(self.n_together, n_trainers, boost_task, <void*>self)
                for i in range(n_trainers):
                    (<Trainer>self.trainers[i]).boost_to(self.goal)
                    (<Trainer>self.trainers[i]).check_overflow()
            self.record_round()
        return 0

    cdef void record_round(self) noexcept nogil:
        cdef int64_t k, place = (self.n_rounds - self.first) * self.n_metrics
        cdef double total
        cdef size_t i
        for k in range(place, place + self.n_metrics):
            total = 0
            for i in range(self.trainers.size()):
                total += self.shares[i] * (<Trainer>self.trainers[i]).scores[k]
            self.means.push_back(total)
        self.n_rounds += 1
        for i in range(self.rules.size()):
            if not (<StoppingRule>self.rules[i]).is_exhausted:
                (<StoppingRule>self.rules[i]).record(
                    self.means[place + (<StoppingRule>self.rules[i]).metric]
                )
        self.count_exhausted()

    cdef void count_exhausted(self) noexcept nogil:
        cdef size_t i, n = 0
        for i in range(self.rules.size()):
            n += (<StoppingRule>self.rules[i]).is_exhausted
        self.is_exhausted = n > 0 and (n == self.rules.size() or not self.needs_all)
