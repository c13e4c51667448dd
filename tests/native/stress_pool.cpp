// The pool of threads under stress, without Python. `make sanitize` runs it with ThreadSanitizer.
// Tasks write to plain memory, so a hand-over that the pool fails to order is reported as a race.

#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "worker_pool.h"

using namespace ensemble;

// All that the pool asks of Python: whether a signal waits for this thread.
static thread_local bool has_signal = false;
PyGILState_STATE PyGILState_Ensure() { return PyGILState_LOCKED; }
void PyGILState_Release(PyGILState_STATE) {}
int PyErr_CheckSignals() { return has_signal ? -1 : 0; }

namespace {

constexpr int N_THREADS = 4, N_CALLERS = 3, N_ROUNDS = 60;

void expect(bool holds, const char* claim) {
    if (holds) return;
    std::fprintf(stderr, "Not true: %s\n", claim);
    std::_Exit(1);
}

template <class Body>
void as_task(void* body, int64_t index, int seat) {
    (*static_cast<Body*>(body))(index, seat);
}

template <class Body>
int call(int64_t n_tasks, Body body) {
    return run_call(N_THREADS, n_tasks, as_task<Body>, &body);
}

template <class Body>
void nest(int64_t n_tasks, Body body) {
    run_nested(N_THREADS, n_tasks, as_task<Body>, &body);
}

void each_task_runs_once() {
    std::vector<int> runs(100), of_seat(N_THREADS);
    const int outcome = call(runs.size(), [&](int64_t index, int seat) {
        ++runs[index], ++of_seat.at(seat);
        if (index % 32 == 0) std::this_thread::yield();
    });
    expect(outcome == FINISHED, "a sound job finishes");
    expect(runs == std::vector<int>(100, 1), "each task runs once");
    expect(run_call(N_THREADS, 0, nullptr, nullptr) == FINISHED, "an empty job finishes");
}

void subtasks_end_before_their_task() {
    std::vector<int> totals(6);
    call(totals.size(), [&](int64_t outer, int) {
        std::vector<int> of_seat(N_THREADS);
        nest(10, [&](int64_t inner, int seat) { of_seat[seat] += inner; });
        for (int part : of_seat) totals[outer] += part;
    });
    expect(totals == std::vector<int>(6, 45), "a task sees all that its subtasks wrote");
}

void a_failure_stops_every_level() {
    bool went_on = false;
    const int outcome = call(4, [&](int64_t outer, int) {
        nest(4, [&](int64_t inner, int) {
            if (outer == 2 && inner == 1) throw std::bad_alloc();
        });
        if (outer == 2) went_on = true;
    });
    expect(outcome == OUT_OF_MEMORY && !went_on, "a failed subtask unwinds its task");
    const auto too_long = [](int64_t, int) { throw std::length_error("vector"); };
    expect(call(9, too_long) == OUT_OF_MEMORY, "all tasks may fail at once");
}

void a_signal_ends_endless_tasks() {
    has_signal = true;
    const int outcome = call(8, [](int64_t, int) {
        nest(2, [](int64_t, int) {
            for (;; std::this_thread::yield()) checkpoint();
        });
    });
    has_signal = false;
    expect(outcome == INTERRUPTED, "a signal interrupts the call");
}

// The caller's task waits for a worker to wake, and then the caller sleeps until that one is done.
void sleepers_wake(bool interrupts) {
    std::this_thread::sleep_for(20 * SPIN);
    std::atomic<bool> has_woken{false}, has_begun{false};
    int written = 0;
    const auto body = [&](int64_t, int seat) {
        if (seat == 0) {
            const auto deadline = Clock::now() + std::chrono::seconds(60);
            while (!has_woken && Clock::now() < deadline) std::this_thread::yield();
            expect(has_woken, "a sleeping worker wakes for a job");
            has_signal = interrupts;
            has_begun = true;
        } else if (!has_woken.exchange(true)) {
            while (!has_begun) std::this_thread::yield();
            std::this_thread::sleep_for(20 * SPIN);
            written = 1;
            for (; interrupts; std::this_thread::yield()) checkpoint();
        } else {
            while (!has_begun) std::this_thread::yield();  // leave a task for the caller
        }
    };
    const int outcome = call(N_THREADS, body);
    has_signal = false;
    expect(written == 1, "the caller waits for the last task");
    expect(outcome == (interrupts ? INTERRUPTED : FINISHED), "a waiting caller hears signals");
}

void keep_calling() {
    for (int round = 0; round < N_ROUNDS; ++round) {
        each_task_runs_once();
        subtasks_end_before_their_task();
        a_failure_stops_every_level();
        if (round % 10 == 0) a_signal_ends_endless_tasks();
        if (round % 10 == 5) sleepers_wake(false);
    }
}

}  // namespace

int main() {
    start_pool();
    keep_calling();
    std::vector<std::thread> callers;
    for (int i = 0; i < N_CALLERS; ++i) callers.emplace_back(keep_calling);
    for (std::thread& caller : callers) caller.join();
    sleepers_wake(true);
    std::puts("The pool passed.");
}
