from libc.stdint cimport int64_t

# ``worker`` is below the job's ``n_threads``, and no two running tasks of one job share it.
ctypedef void (*Task)(void* context, int64_t index, int worker) noexcept nogil

# Run tasks 0 .. n_tasks-1, from code that has released the GIL. Raises MemoryError if a task
# fails to allocate, and whatever a signal handler raises.
cdef int run_tasks(int n_threads, int64_t n_tasks, Task task, void* context) except -1 nogil

# The same from inside a task. A failure unwinds the calling task as well.
cdef void run_subtasks(int n_threads, int64_t n_tasks, Task task, void* context) noexcept nogil

# Unwind this task if the call was interrupted or has failed. Costs a reading of the clock.
cdef void checkpoint() noexcept nogil

ctypedef int (*RaisingTask)(void* context) except -1 nogil

# Run one task on this thread. It may take the GIL and raise, but its subtasks may not.
cdef int run_raising_task(RaisingTask task, void* context) except -1 nogil
