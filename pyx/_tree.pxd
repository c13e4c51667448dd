from libc.math cimport fabs
from libc.stdint cimport int8_t, int32_t, int64_t, uint32_t, uint64_t

from ._col_sampler cimport Interactions
from ._criteria cimport Criterion
from ._nodes cimport Node
from ._support cimport Vector, bits_of, from_bits


cdef extern from *:
    const double FORBIDDEN "(-1e300)"  # in place of the gain of a split that is not allowed


cdef struct TreeConfig:
    # The fields of ensemble_core._tree.config.TreeConfig, which describes them.
    Criterion criterion
    bint random_splits
    int64_t max_depth
    int64_t min_samples_split
    int64_t min_samples_leaf
    int64_t max_features
    int64_t features_per_level
    int64_t max_leaf_nodes
    bint level_by_level
    double min_weight_fraction_leaf
    double min_impurity_decrease
    double reg_lambda
    double reg_alpha
    double leaf_penalty
    double max_delta_step
    double min_child_weight
    const int8_t* monotonic_cst  # NULL without constraints
    const int64_t* rarity  # NULL unless the trees isolate
    Interactions interactions


cdef struct Targets:
    const double* y  # rows by outputs; the gradients under NEWTON
    const int32_t* labels  # in place of y, to classify
    const double* hessians
    int64_t n_outputs
    int64_t n_classes  # of the output that has most; 1 in regression


cdef cppclass NodeStats:
    # One node's rows, as the splitter needs them. Set by the grower:
    const TreeConfig* config
    const Targets* targets
    const double* weights  # by row
    const double* copies  # by row: the weight of all its copies, over its own. NULL if all are 1
    bint whole_weights
    double min_weight_leaf
    const uint32_t* rows
    int64_t n
    double lower, upper  # monotonic bounds on the node's value

    # Set by ``compute_stats``. Weights and targets are rounded to whole numbers whose sums stay
    # below 2^53: every order of adding them gives the same bits. The scale is chosen anew for each
    # node, so an outlier costs no precision once it has been split off.
    double weight
    # An item is a row's weight, then for each output its weighted target or, if ``is_labelled``,
    # the place of its class in a sum. A sum is a weight, then the totals of outputs or classes.
    Vector[double] items, total
    int64_t item_size, sum_size
    bint is_labelled
    bint is_counted  # the weights are small whole numbers, so even their squares are exact
    double weight_unit, gradient_unit  # from rounded numbers back to real ones
    double origin, mean_unit  # the same for a rounded sum of targets over a rounded weight
    double score_unit, score_offset  # a split's gain is (score - offset) * unit
    double perfect_score  # no split can score higher
    Vector[double] class_weights
    Vector[int32_t] class_places
    Vector[uint32_t] target_ranks  # under ABSOLUTE_ERROR, output by output
    Vector[double] sorted_targets
    # Under LOG_RANK, a row's target rank is how many of the node's event times it lived to see.
    # For each such count, these are two sums over those times: see ``summarise_times``.
    Vector[double] variances
    Vector[uint64_t] order_keys, keys, spare

    # Set by ``measure_spread``, when a set of categories could win.
    double n_distinct  # rows, with the copies of one counted once; 0 until then
    Vector[double] shares
    double squares  # of the targets about their mean, weighted
    double design_effect  # by how much uneven weights raise the variance of a mean


# Fill in the second half of the statistics. Returns False if no split can gain anything.
cdef bint compute_stats(NodeStats* node) noexcept nogil

# Write the node's count, weight and impurity, and its values.
cdef void describe(NodeStats* node, Node* out, double* values) noexcept nogil


cdef inline int64_t rounded_score(double score) noexcept nogil:
    """Scores are compared at 40 binary digits, so that rounding error does not break a tie."""
    return (bits_of(score) + 2048) >> 12


cdef inline int64_t lowest_bits(int64_t rounded) noexcept nogil:
    """The bits of the lowest score that has this ``rounded_score``."""
    return (rounded << 12) - 2048


cdef inline double gain_of(NodeStats* node, int64_t rounded) noexcept nogil:
    """The decrease of impurity, times the node's weight."""
    cdef double excess = from_bits(rounded << 12) - node.score_offset
    return excess * node.score_unit if excess > 0 else 0


# The XGBoost gain, for both growers. G and H are a leaf's sums of gradients and Hessians.

cdef struct LeafRegularization:
    double reg_lambda, reg_alpha
    double lower, upper  # on a leaf's value


cdef inline LeafRegularization regularization_at(NodeStats* node) noexcept nogil:
    cdef double step = node.config.max_delta_step
    return LeafRegularization(
        node.config.reg_lambda, node.config.reg_alpha, max(node.lower, -step), min(node.upper, step)
    )


cdef inline double shrunk_gradient(LeafRegularization r, double g) noexcept nogil:
    return g - min(max(g, -r.reg_alpha), r.reg_alpha)


cdef inline double leaf_value(LeafRegularization r, double g, double h) noexcept nogil:
    """-G / (H + λ), within the bounds."""
    cdef double curvature = h + r.reg_lambda
    cdef double value = -shrunk_gradient(r, g) / curvature
    return min(max(value if curvature > 0 else 0.0, r.lower), r.upper)


cdef inline double leaf_gain(LeafRegularization r, double g, double h, double value) noexcept nogil:
    """What a leaf of this value takes off the objective."""
    return -(value * (g + 0.5 * (h + r.reg_lambda) * value) + r.reg_alpha * fabs(value))


cdef inline double optimal_gain(double g, double curvature) noexcept nogil:
    """``leaf_gain`` at the unbounded best value: G² / 2(H + λ). It cannot overflow in G²."""
    return 0.5 * (g * (g / curvature))


cdef inline double optimal_gain_of_pair(
    double g_left, double left, double g_right, double right
) noexcept nogil:
    """Two of those over one denominator, which saves a division. For sums below 2^53."""
    return 0.5 * ((g_left * g_left * right + g_right * g_right * left) / (left * right))


cdef inline double bounded_gain_of_pair(
    LeafRegularization r, int direction, double g_left, double h_left, double g_right,
    double h_right,
) noexcept nogil:
    """The gain of two leaves, or FORBIDDEN if their values break a monotonic constraint."""
    cdef double left = leaf_value(r, g_left, h_left), right = leaf_value(r, g_right, h_right)
    cdef double gain = leaf_gain(r, g_left, h_left, left) + leaf_gain(r, g_right, h_right, right)
    return gain if direction * (right - left) >= 0 else FORBIDDEN
