from libc.stdint cimport int64_t, uint8_t, uint64_t

from ._leaves cimport LeafRefit
from ._metrics cimport Metric
from ._nodes cimport FlatTree
from ._objective cimport Objective, OutputSums
from ._sampling cimport SamplingConfig
from ._shard cimport Shards
from ._support cimport Vector
from ._thread_tuner cimport ThreadTuner


cdef cppclass Seat:
    # What one of the trees that grow at once has to itself.
    void* learner
    Vector[void*] eval_sets  # Shards
    Vector[uint8_t] is_allowed
    Vector[double] values


cdef class Trainer:
    cdef Objective objective
    cdef Shards training
    cdef Vector[Seat] seats
    cdef bint has_views
    cdef ThreadTuner tuner
    cdef LeafRefit leaf_refit  # None under Newton steps
    cdef SamplingConfig sampling
    cdef public double learning_rate
    cdef double rate_growth
    cdef bint zeroes_stumps
    cdef uint64_t seed
    cdef const uint8_t[:, ::1] features  # a mask for each output, or one for all; or None
    cdef int64_t n_features, features_per_tree, n_scores
    cdef list keep_alive
    cdef Vector[void*] eval_sets, metrics  # Shards, and Metric
    cdef Metric first_sample_metric
    cdef public object dropout  # None, or a ``Dropper`` of ensemble_core._gbdt.dropout

    cdef readonly int64_t n_rounds
    cdef readonly double train_loss, first_sample_loss
    cdef bint has_overflowed
    cdef Vector[OutputSums] sums
    cdef Vector[FlatTree] trees  # not yet taken
    cdef Vector[double] rates, values
    cdef Vector[double] scores  # each metric after each round

    cdef double rate_of(self, int64_t round_) noexcept nogil
    cdef keep(self, item, Vector[void*]* items)

    # Call these inside a task.
    cdef int differentiate(self) except -1 nogil
    cdef int sample_rows(self) except -1 nogil
    cdef int add_tree(self, int64_t output, Seat* seat) except -1 nogil
    cdef int add_round(self, double factor) except -1 nogil
    cdef int measure(self, Vector[double]* scores) except -1 nogil
    # Add rounds until there are so many, or until the loss overflows.
    cdef int boost_to(self, int64_t n_rounds) except -1 nogil
    cdef int check_overflow(self) except -1 nogil
