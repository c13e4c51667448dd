# What passes between a tree's builder, which sees no row, and the rows.

from libc.stdint cimport int64_t, uint8_t

# Told, while they are still cached, that some features of one of a step's histograms are whole.
ctypedef void (*Read)(
    void* context, int64_t histogram, int64_t first, int64_t stop, int worker
) noexcept nogil


cdef struct Reader:
    Read read  # NULL if nobody reads
    void* context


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
