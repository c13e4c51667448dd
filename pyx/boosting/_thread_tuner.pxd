# How many threads a small table's rounds can use depends on the machine, and on what else it runs:
# between distant cores, two can be slower than one. The model is the same on any number, so a
# trainer times its rounds, and now and then tries half or twice as many.

from libc.stdint cimport int64_t


cdef extern from * nogil:
    """
    #include <chrono>
    inline double seconds_now() {
        const auto now = std::chrono::steady_clock::now().time_since_epoch();
        return std::chrono::duration<double>(now).count();
    }
    """
    double seconds_now()


cdef struct ThreadTuner:
    int most, current
    int trial  # 0 between two trials
    bint tries_more
    int64_t n_rounds, patience  # since the last change, and until the next trial
    double usual  # seconds for a round


cdef inline ThreadTuner new_tuner(int n_threads) noexcept nogil:
    return ThreadTuner(n_threads, n_threads, 0, False, 0, 6, 0)


cdef inline int threads_after(ThreadTuner* t, double seconds) noexcept nogil:
    """Take the time of a round, and return the threads for the next."""
    t.n_rounds += 1
    if t.trial == 0:
        t.usual = seconds if t.n_rounds <= 2 else min(seconds, (t.usual + seconds) / 2)
        if t.n_rounds >= t.patience and (t.usual < 0.004 or t.current < t.most):
            t.tries_more = t.current == 1 or t.tries_more and t.current < t.most
            t.trial = min(t.most, 2 * t.current) if t.tries_more else (t.current + 1) // 2
            t.n_rounds = 0
    elif t.n_rounds == 2:  # the first round only moved the data between the caches
        if seconds < t.usual:
            t.current, t.patience = t.trial, 10
        else:
            t.tries_more, t.patience = not t.tries_more, min(5 * t.patience, 200)
        t.trial = t.n_rounds = 0
    return t.trial or t.current
