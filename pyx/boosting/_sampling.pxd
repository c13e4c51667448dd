from libc.stdint cimport int64_t, uint8_t, uint64_t

from ._shard cimport Shard

cdef enum SamplingMethod:
    UNIFORM
    GOSS
    MVS
    BAYESIAN


cdef struct SamplingConfig:
    # The fields of ``ensemble_core._gbdt.config.Sampling``.
    SamplingMethod method
    double share, top_rate, other_rate
    int64_t period
    double temperature


cdef SamplingConfig read_sampling(sampling) except *

# The rest allocate, so call them inside a task.

# Return the bound on the rows' draws that keeps a share of them, and at least one.
cdef double uniform_bound(int64_t n_rows, double share, uint64_t seed) noexcept nogil

# Keep rows by the size of their gradients, reweighted so that every sum is unbiased. ``g`` and
# ``h`` are Σ|g| and Σh over all the outputs.
cdef void sample_by_gradient(
    Shard shard, SamplingConfig config, double g, double h, uint64_t threshold_seed, uint64_t seed
) noexcept nogil

# Multiply each row's gradients by an exponential draw to the power ``temperature``.
cdef void weigh_at_random(Shard shard, double temperature, uint64_t seed) noexcept nogil

# Mark up to ``wanted`` of the ``n`` features, ``among`` those of another mask unless it is NULL.
cdef void sample_columns(
    const uint8_t* among, int64_t n, int64_t wanted, uint64_t seed, uint8_t* mask
) noexcept nogil
