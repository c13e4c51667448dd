"""Loops over a tree in preorder, where a node's left child is the next node.

``right`` holds each node's right child, or -1 at a leaf. Only the growers, ``link`` and the
reader of stored trees make one, so the other functions trust it.
"""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t


def link(const uint8_t[::1] is_split):
    """Return ``right`` for the one binary tree that has these splits and leaves in preorder."""
    cdef int64_t i, n = is_split.shape[0], n_open = 0
    result = np.full(n, -1, np.int32)
    cdef int32_t[::1] right = result, waiting = np.empty(n, np.int32)
    for i in range(n):
        if is_split[i]:
            waiting[n_open] = i
            n_open += 1
        elif n_open > 0 and i + 1 < n:
            n_open -= 1
            right[waiting[n_open]] = i + 1
        elif n_open == 0 and i + 1 == n:
            return result
        else:
            break
    raise ValueError("The splits and leaves do not form a tree.")


def preorder(const int64_t[::1] left, const int64_t[::1] right):
    """Return the nodes under node 0, in preorder, from any lists of children; -1 marks a leaf."""
    cdef int64_t node, n = left.shape[0], n_found = 0, n_open = 1
    if n == 0 or right.shape[0] != n:
        raise ValueError("a tree has no root, or lacks some children")
    result = np.empty(n, np.int64)
    cdef int64_t[::1] order = result, waiting = np.zeros(n + 1, np.int64)
    cdef uint8_t[::1] is_found = np.zeros(n, np.uint8)
    while n_open > 0:
        n_open -= 1
        node = waiting[n_open]
        if not 0 <= node < n or is_found[node]:
            raise ValueError("the nodes of a tree do not form a tree")
        is_found[node], order[n_found] = True, node
        n_found += 1
        if left[node] != -1:
            waiting[n_open], waiting[n_open + 1] = right[node], left[node]
            n_open += 2
    return result[:n_found]


def depths(const int32_t[::1] right):
    """Return each node's distance from the root."""
    result = np.zeros(right.shape[0], np.int64)
    cdef int64_t[::1] depth = result
    cdef int64_t i
    for i in range(right.shape[0]):
        if right[i] >= 0:
            depth[i + 1] = depth[right[i]] = depth[i] + 1
    return result


def sum_subtrees(const int32_t[::1] right, double[:, ::1] values):
    """Add to each node's row of ``values``, in place, the rows of all its descendants."""
    cdef int64_t i, k
    if values.shape[0] != right.shape[0]:
        raise ValueError("values needs one row for each node.")
    for i in range(right.shape[0] - 1, -1, -1):
        if right[i] >= 0:
            for k in range(values.shape[1]):
                values[i, k] += values[i + 1, k] + values[right[i], k]


def paths(const int32_t[::1] right, const int64_t[::1] leaves):
    """Return ``(indptr, indices)`` of the nodes from the root to each of ``leaves``."""
    if np.min(leaves, initial=0) < 0:
        raise IndexError("A node's number cannot be negative.")
    starts = np.concatenate([[0], np.cumsum(depths(right)[np.asarray(leaves)] + 1)])
    nodes = np.empty(starts[len(leaves)], np.int32)
    cdef const int64_t[::1] indptr = starts
    cdef int32_t[::1] indices = nodes
    cdef int64_t row, entry, node
    for row in range(leaves.shape[0]):
        node = 0
        for entry in range(indptr[row], indptr[row + 1]):
            indices[entry] = node
            node = right[node] if leaves[row] >= right[node] else node + 1
    return starts, nodes
