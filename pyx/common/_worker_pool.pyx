"""Parallel loops on the process's one pool of threads."""

cdef extern from "worker_pool.h" namespace "ensemble" nogil:
    enum:
        INTERRUPTED
        OUT_OF_MEMORY
    void start_pool() except +
    int run_call(int, int64_t, Task, void*)
    void run_nested(int, int64_t, Task, void*)
    void pool_checkpoint "ensemble::checkpoint"()

cdef extern from *:
    # Stands for "an exception is already set": Cython propagates it on seeing -1.
    int pending_exception "(int)"(int) except -1 nogil

start_pool()

ctypedef int (*UncheckedTask)(void* context) noexcept nogil


cdef struct RaisingCall:
    UncheckedTask task
    void* context
    int status


cdef int run_tasks(int n_threads, int64_t n_tasks, Task task, void* context) except -1 nogil:
    cdef int outcome = run_call(n_threads, n_tasks, task, context)
    if outcome == INTERRUPTED:
        pending_exception(-1)
    elif outcome == OUT_OF_MEMORY:
        with gil:
            raise MemoryError("ensemble_core could not allocate the memory that this call needs.")
    return 0


cdef void run_subtasks(int n_threads, int64_t n_tasks, Task task, void* context) noexcept nogil:
    run_nested(n_threads, n_tasks, task, context)


cdef void checkpoint() noexcept nogil:
    pool_checkpoint()


cdef void keep_status(void* context, int64_t _index, int _worker) noexcept nogil:
    cdef RaisingCall* call = <RaisingCall*>context
    call.status = call.task(call.context)


cdef int run_raising_task(RaisingTask task, void* context) except -1 nogil:
    cdef RaisingCall call = RaisingCall(<UncheckedTask><void*>task, context, 0)
    run_tasks(1, 1, keep_status, &call)
    return pending_exception(call.status)
