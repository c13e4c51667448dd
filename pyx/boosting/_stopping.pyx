"""The rules by which more rounds have stopped helping."""

from libc.math cimport fabs, isfinite, isnan


cdef class StoppingRule:
    """Follows the ``metric`` of that number, from its ``earlier`` values on."""

    def __init__(self, int64_t metric, int64_t patience, double tol, earlier, bint is_gain=False):
        self.metric, self.patience, self.tol = metric, patience, tol
        self.sign = 1 if is_gain else -1
        self.scores.resize_or_raise(len(earlier))
        for i, value in enumerate(earlier):
            self.scores[i] = self.sign * value
            self.judge(i + 1)

    cdef void record(self, double value) noexcept nogil:
        self.scores.push_back(self.sign * value)
        self.is_exhausted = self.judge(self.scores.size())

    cdef bint judge(self, int64_t n) noexcept nogil:
        return False


cdef class EarlyStopping(StoppingRule):
    """Stops ``patience`` rounds after the best. The first score is from before any round.

    If ``is_relative``, ``tol`` is a share of the best score, or of the gain so far if that is less.
    A later round within ``slack`` of the best, as such a share, counts as the best.
    """

    cdef bint is_relative
    cdef double slack, best
    cdef readonly int64_t best_round

    def __init__(self, *args, bint is_gain=False, bint is_relative=False, double slack=0):
        self.is_relative, self.slack = is_relative, slack
        super().__init__(*args, is_gain)
        self.is_exhausted = self.judge(self.scores.size())

    cdef bint judge(self, int64_t n) noexcept nogil:
        """The first round is always kept, and NaN never gains."""
        cdef double score = self.scores[n - 1], unit = 1
        if isfinite(self.best):
            # One huge outlier swells a robust loss, but not what the rounds have gained.
            unit = min(fabs(self.best), fabs(self.best - self.scores[0]))
        cdef double tol = self.tol * unit if self.is_relative else self.tol
        if n <= 2 or score > self.best + tol or isnan(self.best):
            self.best, self.best_round = score, n - 1
        elif self.slack > 0 and score > self.best - self.slack * unit:
            self.best_round = n - 1
        return n - 1 - self.best_round >= self.patience


cdef class NoRecentGain(StoppingRule):
    """Stops when none of the last ``patience`` scores beats the one before them by ``tol``."""

    cdef bint judge(self, int64_t n) noexcept nogil:
        cdef int64_t i, first = n - self.patience
        if first < 1:
            return False
        for i in range(first, n):
            if self.scores[i] > self.scores[first - 1] + self.tol:
                return False
        return True


cdef class NoGainOnRecent(StoppingRule):
    """Stops at a score that beats none of the ``patience`` before it by ``tol``."""

    cdef bint judge(self, int64_t n) noexcept nogil:
        cdef int64_t i
        if n <= self.patience:
            return False
        for i in range(n - 1 - self.patience, n - 1):
            if self.scores[n - 1] - self.tol > self.scores[i]:
                return False
        return True
