from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from ._nodes cimport NodeBuffer
from ._ordering cimport Places
from ._partition cimport PartitionWorkspace, Sample
from ._search cimport Feature, SearchWorkspace, Split
from ._support cimport Vector
from ._tree cimport NodeStats, Targets, TreeConfig


cdef struct StackRecord:
    # A node that is yet to be examined. Its draws depend on its seed alone, and that on its path,
    # so nodes can be taken in any order and on any thread.
    int32_t node
    int64_t start
    int64_t n
    int64_t depth
    uint64_t seed
    double lower
    double upper
    int64_t path  # its parent's entry in GrowingTree.steps; -1 for none


cdef struct PathFeature:
    int32_t feature
    int64_t previous


cdef struct Span:
    uint32_t start
    uint32_t stop


cdef cppclass Workspace:
    # One thread's memory.
    NodeStats node
    SearchWorkspace search
    PartitionWorkspace partition
    Vector[int32_t] candidates, swaps, path
    Vector[Span] constant_in  # by column: the rows of a node in which it had one value
    Places places
    Vector[uint8_t] stored_in  # by column: ``mark`` if the node stores a value of it
    uint8_t mark
    bint has_marks
    bint searches_sets
    Vector[uint8_t] sides, allowed
    Vector[Feature] features
    Vector[Split] splits
    Vector[double] values


cdef cppclass GrowingTree:
    # One tree while it grows.
    const TreeConfig* config
    const Targets* targets
    Sample sample
    uint64_t seed
    double weight
    bint whole_weights
    Vector[double] copies  # empty unless the table has copies of a row
    bint describes_splits
    Vector[PathFeature] steps  # kept only under interaction constraints
    Vector[Workspace] spaces  # one for each thread


cdef void reset_workspace(GrowingTree* growing, Workspace* space) noexcept nogil

# Describe the node in the buffer. If it can be split, also record the split, partition its rows,
# fill in two ``children`` (all but their numbers) and return the gain, less any penalty of a set;
# else return -1.
cdef double examine(
    GrowingTree* growing, Workspace* space, int n_threads, NodeBuffer* buffer, StackRecord* record,
    StackRecord* children,
) noexcept nogil
