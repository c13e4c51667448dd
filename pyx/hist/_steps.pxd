# What passes between a tree's builder, which sees no row, and the rows.

from libc.stdint cimport int64_t, uint8_t

from ._support cimport Vector


cdef struct FeatureRange:
    int64_t first, stop  # features


cdef cppclass Stripes:
    # A tree's features, dealt to threads. Stripe i has the runs from ``starts[i]`` to the next.
    Vector[FeatureRange] runs
    Vector[int64_t] starts


# Told, while they are still cached, that some features of one of the steps' histograms are whole.
# ``is_last`` ends one thread's share of it.
ctypedef void (*Read)(
    void* context, int64_t histogram, FeatureRange run, bint is_last, int worker
) noexcept nogil


cdef struct Reader:
    Read read  # NULL if nobody reads
    void* context
    const uint8_t** masks  # for each histogram, the features that it will read


cdef struct Step:
    # What a grower asks of a shard: split a node, and build the histograms of some children.
    # Python sees one as six int64.
    int64_t node  # -1 to make the root, as the left child
    int64_t left  # the right child has the next number
    int64_t feature
    int64_t first_side  # where the side of each code begins in a table: 0 is left and 1 right
    int64_t builds_left
    int64_t builds_right


cdef struct Steps:
    const Step* items
    int64_t n
    const uint8_t* sides  # their table
    int64_t n_sides


cdef struct Leaves:
    const int64_t* nodes  # in preorder
    int64_t n
