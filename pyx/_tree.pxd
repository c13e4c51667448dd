from libc.stdint cimport int8_t, int32_t, int64_t, uint32_t, uint64_t

from ._candidates cimport Interactions
from ._criteria cimport Criterion
from ._nodes cimport Node
from ._support cimport Vector, bits_of, from_bits


cdef struct Rules:
    # The fields of ensemble_core.tree._growing.Growth, which describes them.
    Criterion criterion
    bint random_splits
    int64_t max_depth
    int64_t min_samples_split
    int64_t min_samples_leaf
    int64_t max_features
    int64_t features_per_level
    int64_t max_leaf_nodes
    bint level_by_level
    bint doubts_categories
    double min_weight_fraction_leaf
    double min_impurity_decrease
    double reg_lambda
    double reg_alpha
    double leaf_penalty
    double max_delta_step
    double min_child_weight
    const int8_t* monotonic_cst  # NULL without constraints
    Interactions interactions


cdef struct Targets:
    const double* y  # rows by outputs; the gradients under NEWTON
    const int32_t* labels  # in place of y, to classify
    const double* hessians
    int64_t n_outputs
    int64_t n_classes  # of the output that has most; 1 in regression


cdef cppclass Summary:
    # One node's rows, as the splitter needs them. Set by the grower:
    const Rules* rules
    const Targets* targets
    const double* weights  # by row
    bint whole_weights
    double min_weight_leaf
    const uint32_t* rows
    int64_t n
    double lower, upper  # monotonic bounds on the node's value

    # Set by ``summarise``. Weights and targets are rounded to whole numbers whose sums stay below
    # 2^53: every order of adding them gives the same bits. The scale is chosen anew for each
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
    Vector[uint64_t] order_keys, keys, spare


# Fill in the second half of the summary. Returns False if no split can gain anything.
cdef bint summarise(Summary* node) noexcept nogil

# Write the node's count, weight and impurity, and its values.
cdef void describe(Summary* node, Node* out, double* values) noexcept nogil


cdef inline int64_t rounded_score(double score) noexcept nogil:
    """Scores are compared at 40 binary digits, so that rounding error does not break a tie."""
    return (bits_of(score) + 2048) >> 12


cdef inline int64_t lowest_bits(int64_t rounded) noexcept nogil:
    """The bits of the lowest score that has this ``rounded_score``."""
    return (rounded << 12) - 2048


cdef inline double gain_of(Summary* node, int64_t rounded) noexcept nogil:
    """The decrease of impurity, times the node's weight."""
    cdef double excess = from_bits(rounded << 12) - node.score_offset
    return excess * node.score_unit if excess > 0 else 0


cdef inline double shrunk_gradient(const Rules* rules, double gradient) noexcept nogil:
    return gradient - min(max(gradient, -rules.reg_alpha), rules.reg_alpha)


cdef inline double newton_value(Summary* node, double gradient, double hessian) noexcept nogil:
    """-G / (H + λ), within the largest step and the monotonic bounds."""
    cdef const Rules* rules = node.rules
    cdef double curvature = hessian + rules.reg_lambda
    cdef double value = -shrunk_gradient(rules, gradient) / curvature if curvature > 0 else 0
    value = min(max(value, -rules.max_delta_step), rules.max_delta_step)
    return min(max(value, node.lower), node.upper)


cdef inline double newton_gain(
    const Rules* rules, double gradient, double hessian, double value
) noexcept nogil:
    """What a leaf of this value takes off the objective: G² / 2(H + λ) at its best value."""
    cdef double penalty = rules.reg_alpha * max(value, -value)
    return -(value * (gradient + 0.5 * (hessian + rules.reg_lambda) * value) + penalty)
