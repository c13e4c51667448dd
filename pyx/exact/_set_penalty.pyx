"""What a split into two sets of categories pays for its freedom.

Fitting K means to noise of variance σ² explains (K − 1) σ² of the squares. Any split fits one
difference, so a set pays for the other K − 2, as in Mallows's Cp.
A heavy row is one observation, and so are the copies of a row.
"""

from libc.math cimport sqrt
from libc.stdint cimport int64_t

from ._sorting cimport index_of

# In σ², for each category. Cp's 2 would be too much, as the rival splits also fit some noise.
cdef double PRICE = 1.5
# With many categories, what noise explains varies little. The price is at most its mean, 1, plus
# this many standard deviations.
cdef double DEVIATIONS = 3
# So few categories have fewer subsets than a numeric column has cuts. The price rises from here.
cdef double FREE_CATEGORIES = 6
# Few rows within the categories say little of σ², so it is drawn towards the node's variance.
cdef double PRIOR_ROWS = 3, PRIOR_ROWS_PER_CATEGORY = 0.1


cdef inline double squares_from_mean(NodeStats* node, const double* sums) noexcept nogil:
    """The weight of some rows, times the squared distance of their mean from the node's."""
    cdef double gap, squares = 0
    cdef int64_t k
    for k in range(1, node.sum_size):
        gap = sums[k] - sums[0] * (node.total[k] / node.total[0])
        squares += gap * gap
    return squares / sums[0]


cdef void measure_spread(NodeStats* node) noexcept nogil:
    cdef const double* total = node.total.data()
    cdef const double* item
    cdef double own, copies, n = 0, of_shares = 0, squares = 0, weighted = 0
    cdef double* shares = node.shares.room(node.sum_size)
    cdef int64_t i, k, size = node.item_size
    for k in range(1, node.sum_size):
        shares[k] = total[k] / total[0]
        of_shares += shares[k] * shares[k]
    for i in range(node.n):
        item = &node.items[i * size]
        if node.is_labelled:
            own = of_shares
            for k in range(1, size):
                own += 1 - 2 * shares[<int64_t>item[k]]
            own = item[0] * max(own, 0.0)
        elif size == 2:
            own = item[1] - item[0] * shares[1]
            own = own * own / item[0]
        else:
            own = squares_from_mean(node, item)
        squares += own
        if node.copies == NULL:
            weighted, n = weighted + item[0] * own, n + 1
        else:
            copies = node.copies[node.rows[i]]
            weighted, n = weighted + copies * item[0] * own, n + 1 / copies
    node.n_distinct, node.squares = n, squares
    node.design_effect = (weighted / squares) * (n / total[0]) if squares > 0 else 1


cdef double credit_of(NodeStats* node, SortedSamples groups, int64_t n_categories) noexcept nogil:
    cdef int64_t i, n_groups = groups.n_keys, size = node.sum_size
    if n_categories <= FREE_CATEGORIES:
        return 1
    if node.n_distinct == 0:
        measure_spread(node)
    cdef double n = node.n_distinct, between = 0, free = FREE_CATEGORIES / n_categories
    for i in range(n_groups):
        between += squares_from_mean(node, groups.group_sums + index_of(groups.keys[i]) * size)
    cdef double prior = PRIOR_ROWS + PRIOR_ROWS_PER_CATEGORY * n_groups
    cdef double within = max(0.0, node.squares - between) + prior * node.squares / (n - 1)
    cdef double variance = node.design_effect * within / (n - n_groups + prior)
    cdef double deviation = sqrt(2 * node.design_effect * (1.0 / n_groups + 1 / (n - n_groups + 1)))
    cdef double price = min(PRICE, 1 + DEVIATIONS * deviation)
    cdef double penalty = price * (1 - free * free) * (n_groups - 2) * variance
    return 1 - penalty / between if between > penalty else 0
