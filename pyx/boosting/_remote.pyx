"""Both ends of the way to shards in other processes. All that travels is numbers and arrays.

``ensemble_core._gbdt.shard.ShardCalls`` is the interface between them.
"""

import numpy as np

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from ._hist_bin cimport GradientQuantizer, HistBin
from ._objective cimport OutputSums
from ._shard cimport Shard, Shards
from ._steps cimport Leaves, Reader, Step, Steps
from ._sums cimport ExactSum
from ._worker_pool cimport run_raising_task


cdef object array_of(const void* data, int64_t n_bytes, dtype):
    return np.frombuffer((<const char*>data)[:n_bytes] if n_bytes else b"", dtype)


cdef void* address_of(array) except? NULL:
    cdef const uint8_t[::1] data = array.reshape(-1).view(np.uint8)
    with cython.boundscheck(False):  # it may be empty
        return <void*>&data[0]


cdef int receive(answer, void* out, int64_t n_bytes) except -1:
    answer = np.ascontiguousarray(answer)
    if answer.nbytes != n_bytes:
        raise ValueError("This is not the answer that the shards were asked for.")
    memcpy(out, address_of(answer), n_bytes)
    return 0


cdef tuple arrays_of_steps(Steps steps):
    items = array_of(steps.items, steps.n * sizeof(Step), np.int64).reshape(-1, 6)
    return items, array_of(steps.sides, steps.n_sides, np.uint8)


cdef object array_of_leaves(Leaves leaves):
    return array_of(leaves.nodes, leaves.n * sizeof(int64_t), np.int64)


cdef Steps steps_of_arrays(items, sides) except *:
    return Steps(<Step*>address_of(items), len(items), <uint8_t*>address_of(sides), len(sides))


cdef class RemoteShards(Shards):
    """The trainer's end: passes each call on to ``calls``."""

    cdef object calls
    cdef int64_t n_outputs, n_features, n_bins, n_leaves

    def __init__(self, calls, int64_t n_rows, double weight, int64_t n_outputs, bins):
        self.calls, self.n_rows, self.weight, self.n_outputs = calls, n_rows, weight, n_outputs
        self.has_weights = True  # or at least it may
        self.n_features, self.n_bins = len(bins.is_categorical), bins.offsets.max()

    cdef int differentiate(self, OutputSums* sums) except -1 with gil:
        return receive(self.calls.differentiate(), sums, self.n_outputs * sizeof(OutputSums))

    cdef int sum_loss(self, OutputSums* sums) except -1 with gil:
        return receive(self.calls.sum_loss(), sums, self.n_outputs * sizeof(OutputSums))

    cdef int sample(self, uint64_t seed, double bound) except -1 with gil:
        self.calls.sample(seed, bound)
        return 0

    cdef int start_tree(
        self, int64_t output, const uint8_t* is_allowed, GradientQuantizer quantizer
    ) except -1 with gil:
        mask = None if is_allowed == NULL else array_of(is_allowed, self.n_features, np.uint8)
        scales = quantizer.g_scale, quantizer.h_scale, quantizer.count_bits
        self.calls.start_tree(output, mask, scales)
        return 0

    cdef int histograms(self, Steps steps, HistBin** out, Reader reader) except -1 with gil:
        items, sides = arrays_of_steps(steps)
        answer = self.calls.histograms(items, sides)
        for i in range(items[:, 4:].sum()):
            receive(answer[i], out[<int64_t>i], self.n_bins * sizeof(HistBin))
        return 0

    cdef int follow(self, Steps steps, Leaves leaves) except -1 with gil:
        self.n_leaves = leaves.n
        self.calls.follow(*arrays_of_steps(steps), array_of_leaves(leaves))
        return 0

    cdef int sum_leaves(self, Leaves leaves, ExactSum* sums) except -1 with gil:
        answer = self.calls.sum_leaves(array_of_leaves(leaves))
        return receive(answer, sums, 3 * leaves.n * sizeof(ExactSum))

    cdef int add_leaves(self, int64_t output, const double* values) except -1 with gil:
        self.calls.add_leaves(output, array_of(values, self.n_leaves * sizeof(double), np.float64))
        return 0


cdef enum Method:
    DIFFERENTIATE
    SUM_LOSS
    START_TREE
    HISTOGRAMS
    FOLLOW
    SUM_LEAVES
    ADD_LEAVES


cdef struct CallArgs:
    void* shard
    Method method
    int64_t output
    GradientQuantizer quantizer
    Steps steps
    Leaves leaves
    void* data


cdef int make_call(void* context) except -1 nogil:
    cdef CallArgs* r = <CallArgs*>context
    if r.method == DIFFERENTIATE:
        return (<Shard>r.shard).differentiate(<OutputSums*>r.data)
    if r.method == SUM_LOSS:
        return (<Shard>r.shard).sum_loss(<OutputSums*>r.data)
    if r.method == START_TREE:
        return (<Shard>r.shard).start_tree(r.output, <uint8_t*>r.data, r.quantizer)
    if r.method == HISTOGRAMS:
        return (<Shard>r.shard).histograms(r.steps, <HistBin**>r.data, Reader(NULL, NULL, NULL))
    if r.method == FOLLOW:
        return (<Shard>r.shard).follow(r.steps, r.leaves)
    if r.method == SUM_LEAVES:
        return (<Shard>r.shard).sum_leaves(r.leaves, <ExactSum*>r.data)
    return (<Shard>r.shard).add_leaves(r.output, <double*>r.data)


cdef class ShardServer:
    """The rows' end: makes each call on one shard."""

    cdef readonly Shard shard
    cdef CallArgs args

    def __init__(self, Shard shard):
        self.shard, self.args.shard = shard, <void*>shard

    cdef object call(self, Method method, data):
        self.args.method, self.args.data = method, NULL if data is None else address_of(data)
        with nogil:
            run_raising_task(make_call, &self.args)
        return data

    def differentiate(self):
        return self.call(DIFFERENTIATE, np.empty((self.shard.objective.n_outputs, 4, 4), np.int64))

    def sum_loss(self):
        return self.call(SUM_LOSS, np.empty((self.shard.objective.n_outputs, 4, 4), np.int64))

    def sample(self, uint64_t seed, double bound):
        self.shard.sample(seed, bound)

    def start_tree(self, int64_t output, is_allowed, tuple scales):
        self.args.output = output
        self.args.quantizer = GradientQuantizer(scales[0], scales[1], scales[2])
        self.call(START_TREE, is_allowed)

    def histograms(self, steps, sides):
        result = np.empty((steps[:, 4:].sum(), self.shard.columns.table.n_bins, 2), np.int64)
        self.args.steps = steps_of_arrays(steps, sides)
        self.call(HISTOGRAMS, np.array([<size_t>address_of(each) for each in result], np.uintp))
        return result

    def follow(self, steps, sides, leaves):
        self.args.steps = steps_of_arrays(steps, sides)
        self.args.leaves = Leaves(<int64_t*>address_of(leaves), len(leaves))
        self.call(FOLLOW, None)

    def sum_leaves(self, leaves):
        self.args.leaves = Leaves(<int64_t*>address_of(leaves), len(leaves))
        return self.call(SUM_LEAVES, np.empty((len(leaves), 3, 4), np.int64))

    def add_leaves(self, int64_t output, values):
        self.args.output = output
        self.call(ADD_LEAVES, values)
