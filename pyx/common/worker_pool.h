// The process's one pool of worker threads. Only _worker_pool.pyx includes this file.
//
// A caller posts a job of numbered tasks and works on it too, so a job finishes even if no
// worker ever turns up. Failures travel as C++ exceptions, which stop the whole job.
#pragma once

#include <Python.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <new>
#include <system_error>
#include <thread>
#include <vector>

#ifndef _WIN32
#include <pthread.h>
#endif
#ifdef _MSC_VER
#include <intrin.h>
#endif

namespace ensemble {

using Task = void (*)(void* context, int64_t index, int worker);
using Clock = std::chrono::steady_clock;

enum Outcome { FINISHED = 0, INTERRUPTED = 1, OUT_OF_MEMORY = 2 };

constexpr auto SPIN = std::chrono::microseconds(300);
constexpr auto SIGNAL_PERIOD = std::chrono::milliseconds(50);
constexpr int EAGER_TURNS = 400;

inline void relax() {
#if defined(__x86_64__) && defined(__GNUC__)
    __builtin_ia32_pause();
#elif defined(__aarch64__) && defined(__GNUC__)
    asm volatile("isb");
#elif defined(_M_X64)
    _mm_pause();
#elif defined(_M_ARM64)
    __yield();
#endif
}

struct Stopped {};

// One call from Python, with every job nested in it.
struct Call {
    std::atomic<int> outcome{FINISHED};

    void fail(Outcome cause) {
        int expected = FINISHED;
        outcome.compare_exchange_strong(expected, cause);
    }
};

struct ThreadState {
    Call* call = nullptr;
    int number = 0;  // of a worker, from 1
    Clock::time_point next_signal_check{};
};

inline thread_local ThreadState this_thread;

// Python runs signal handlers only on a thread of its own that holds the GIL.
inline void poll_signals() {
    ThreadState& state = this_thread;
    if (state.number > 0 || state.call->outcome != FINISHED) return;
    const auto now = Clock::now();
    if (now < state.next_signal_check) return;
    state.next_signal_check = now + SIGNAL_PERIOD;
    const PyGILState_STATE gil = PyGILState_Ensure();
    if (PyErr_CheckSignals() != 0) state.call->outcome = INTERRUPTED;
    PyGILState_Release(gil);
}

inline void checkpoint() {
    if (this_thread.call == nullptr) return;
    poll_signals();
    if (this_thread.call->outcome != FINISHED) throw Stopped();
}

// Most waits end sooner than a system call would. A longer one yields, which hands the core to a
// busy neighbour instead of burning it.
template <class Predicate>
bool spin_until(Predicate ready) {
    for (int turn = 0; turn < EAGER_TURNS; ++turn) {
        if (ready()) return true;
        relax();
    }
    const auto deadline = Clock::now() + SPIN;
    while (!ready()) {
        if (Clock::now() > deadline) return false;
        std::this_thread::yield();
    }
    return true;
}

struct Job {
    Task task;
    void* context;
    int64_t n_tasks;
    int n_seats;
    Call* call;
    int n_seated = 1;  // guarded by the pool's mutex; the caller has seat 0
    std::atomic<int64_t> next{0};
    std::atomic<int> n_working{0};
    std::atomic<uint64_t> claimed{0};

    // With a task for each seat, a thread asks for the same one in every job, and so finds that
    // task's data in its cache.
    int64_t claim(int seat) {
        int64_t index = seat == 0 ? 0 : this_thread.number % n_tasks;
        while (claimed.fetch_or(uint64_t{1} << index) >> index & 1) index = (index + 1) % n_tasks;
        return index;
    }

    void work(int seat) {
        const bool has_own_tasks = n_seats > 1 && n_seats == n_tasks && n_tasks <= 64;
        try {
            for (int64_t turn = next++; turn < n_tasks; turn = next++) {
                if (turn > 0) checkpoint();
                task(context, has_own_tasks ? claim(seat) : turn, seat);
            }
        } catch (const Stopped&) {
        } catch (const std::exception&) {  // bad_alloc or length_error: nothing else throws
            call->fail(OUT_OF_MEMORY);
        }
    }
};

class Pool {
public:
    void run(Job& job) {
        post(job);
        job.work(0);
        auto lock = enter();
        jobs_.erase(std::find(jobs_.begin(), jobs_.end(), &job));
        lock.unlock();
        const auto deserted = [&] { return job.n_working == 0; };
        if (spin_until(deserted)) return;
        while (!deserted()) {
            poll_signals();
            lock.lock();
            ++n_waiting_;
            left_.wait_for(lock, SIGNAL_PERIOD, deserted);
            --n_waiting_;
            lock.unlock();
        }
    }

private:
    // The mutex is held for moments, and going to sleep on it would take far longer.
    std::unique_lock<std::mutex> enter() {
        std::unique_lock<std::mutex> lock(mutex_, std::defer_lock);
        if (!spin_until([&] { return lock.try_lock(); })) lock.lock();
        return lock;
    }

    void post(Job& job) {
        {
            const auto lock = enter();
            try {
                for (; n_workers_ < job.n_seats - 1; ++n_workers_) {
                    std::thread([this, number = n_workers_ + 1] { serve(number); }).detach();
                }
            } catch (const std::system_error&) {  // no more threads: go on with those we have
            }
            jobs_.push_back(&job);
        }
        ++n_posted_;
        if (n_asleep_ > 0) {
            std::lock_guard<std::mutex> lock(mutex_);
            posted_.notify_all();
        }
    }

    bool help() {
        auto lock = enter();
        for (Job* job : jobs_) {
            if (job->n_seated == job->n_seats || job->next >= job->n_tasks) continue;
            const int seat = job->n_seated++;
            ++job->n_working;
            lock.unlock();
            this_thread.call = job->call;
            job->work(seat);
            --job->n_working;  // the job may be gone from here on
            if (n_waiting_ > 0) {
                lock.lock();
                left_.notify_all();
            }
            return true;
        }
        return false;
    }

    void serve(int number) {
        this_thread.number = number;
        // The runtime allocates a thread's exception state at its first throw, and aborts if it
        // cannot: throw once while there is memory.
        try {
            throw Stopped();
        } catch (const Stopped&) {
        }
        for (;;) {
            const uint64_t seen = n_posted_;
            const auto fresh = [&] { return n_posted_ != seen; };
            if (help() || spin_until(fresh)) continue;
            std::unique_lock<std::mutex> lock(mutex_);
            ++n_asleep_;
            posted_.wait(lock, fresh);
            --n_asleep_;
        }
    }

    std::mutex mutex_;
    std::condition_variable posted_, left_;
    std::vector<Job*> jobs_;
    std::atomic<uint64_t> n_posted_{0};
    std::atomic<int> n_asleep_{0}, n_waiting_{0};
    int n_workers_ = 0;
};

// Never destroyed: detached workers outlive static destructors.
inline Pool* pool = nullptr;

inline void start_pool() {
    pool = new Pool();
#ifndef _WIN32
    // A forked child has none of the threads, and perhaps a locked mutex: it starts afresh.
    pthread_atfork(nullptr, nullptr, [] { pool = new Pool(); });
#endif
}

inline void dispatch(Call* call, int n_threads, int64_t n_tasks, Task task, void* context) {
    Job job{task, context, n_tasks, static_cast<int>(std::min<int64_t>(n_threads, n_tasks)), call};
    if (job.n_seats <= 1) return job.work(0);
    try {
        pool->run(job);
    } catch (const std::bad_alloc&) {
        call->fail(OUT_OF_MEMORY);
    }
}

inline int run_call(int n_threads, int64_t n_tasks, Task task, void* context) {
    Call call;
    Call* const outer = this_thread.call;  // a signal handler may call back into the engine
    this_thread.call = &call;
    dispatch(&call, n_threads, n_tasks, task, context);
    this_thread.call = outer;
    return call.outcome;
}

inline void run_nested(int n_threads, int64_t n_tasks, Task task, void* context) {
    dispatch(this_thread.call, n_threads, n_tasks, task, context);
    if (this_thread.call->outcome != FINISHED) throw Stopped();
}

}  // namespace ensemble
