"""Every criterion: its name, its targets and its formula.

Most impurities are a mean Bregman divergence of the targets from the node's mean, where each class
is a target of 0 or 1. A split then gains the weighted divergence of its children's means from
their parent's.
"""

import numpy as np

from libc.float cimport DBL_MAX
from libc.stdint cimport int64_t

from ._elementary cimport logarithm

# By name: the targets, the unit, and whether there is a divergence.
FACTS = {}

cdef dict defined = {}


cdef class _Definition:
    cdef Criterion criterion


cdef int define(
    str name, str targets, Divergence divergence, double degree, Scan scan=BY_DIVERGENCE,
    double unit=1,
) except -1:
    """``targets`` are "classes" or "counts"; a ``scan`` of its own may take others.

    Multiplying both arguments of ``divergence`` by c multiplies it by c to the power ``degree``.
    The impurity is the divergence over ``unit``.
    """
    cdef _Definition definition = _Definition()
    definition.criterion = Criterion(
        scan, targets == "classes", divergence, degree, unit, scan in (ABSOLUTE_ERROR, LOG_RANK)
    )
    defined[name], FACTS[name] = definition, (targets, unit, divergence != NULL)
    return 0


cdef double squared_gap(double value, double centre) noexcept nogil:
    return (value - centre) * (value - centre)


cdef double relative_entropy(double value, double centre) noexcept nogil:
    """The centre of a positive value is 0 only by underflow, so the result stays finite."""
    if value == 0:
        return centre
    return value * logarithm(min(value / centre, DBL_MAX)) + (centre - value)


define("gini", "classes", squared_gap, 2, GINI)
define("entropy", "classes", relative_entropy, 1, ENTROPY, logarithm(2))
define("squared_error", "real", squared_gap, 2, SQUARED_ERROR)
define("absolute_error", "real", NULL, 1, ABSOLUTE_ERROR)
define("poisson", "counts", relative_entropy, 1)
define("log_rank", "times", squared_gap, 2, LOG_RANK)  # the divergence is of the leaves' risks
define("newton", "gradients", NULL, 2, NEWTON)


cdef Criterion criterion_named(str name) except *:
    return (<_Definition>defined[name]).criterion


def divergences(str name, const double[:, ::1] values, const double[:, ::1] centres):
    """Return, for each row, the sum of the divergences of its values from its centres."""
    cdef Divergence divergence = criterion_named(name).divergence
    cdef int64_t i, k, n = values.shape[0], width = values.shape[1]
    if divergence == NULL or (centres.shape[0], centres.shape[1]) != (n, width):
        raise ValueError("Each value needs a centre, and the criterion a divergence.")
    result = np.zeros(n)
    cdef double[::1] sums = result
    for i in range(n):
        for k in range(width):
            sums[i] += divergence(values[i, k], centres[i, k])
    return result
