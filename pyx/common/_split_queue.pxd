# The queue of best-first growth: a heap of leaves, each with a split that it could take.

from libc.stdint cimport int32_t
from libcpp.algorithm cimport pop_heap, push_heap

from ._support cimport Vector


cdef struct SplitCandidate:
    # Lower ranks go first, then higher gains, then earlier nodes.
    int32_t rank
    int32_t node
    double gain


cdef inline bint is_later(const SplitCandidate& a, const SplitCandidate& b) noexcept nogil:
    if a.rank != b.rank:
        return a.rank > b.rank
    return a.gain < b.gain or a.gain == b.gain and a.node > b.node


cdef inline void push_split(Vector[SplitCandidate]* queue, SplitCandidate split) noexcept nogil:
    queue.push_back(split)
    push_heap(queue.data(), queue.data() + queue.size(), is_later)


cdef inline SplitCandidate pop_split(Vector[SplitCandidate]* queue) noexcept nogil:
    cdef SplitCandidate best = queue.data()[0]
    pop_heap(queue.data(), queue.data() + queue.size(), is_later)
    queue.pop_back()
    return best
