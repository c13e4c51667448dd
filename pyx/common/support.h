// What Cython cannot say by itself: owning buffers, bit casts and per-processor dispatch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>
#include <vector>

#ifdef __linux__
#include <sys/mman.h>
#endif

// Attributes, builtins and vector types. Defining it as 0 gives GCC the code that MSVC compiles.
#ifndef ENSEMBLE_HAS_EXTENSIONS
#if defined(__GNUC__) || defined(__clang__)
#define ENSEMBLE_HAS_EXTENSIONS 1
#else
#define ENSEMBLE_HAS_EXTENSIONS 0
#endif
#endif

#if ENSEMBLE_HAS_EXTENSIONS
#define ENSEMBLE_INLINE inline __attribute__((always_inline))
#define ENSEMBLE_INLINE_LAMBDA __attribute__((always_inline))
#define ENSEMBLE_FLATTEN __attribute__((flatten))
#define ENSEMBLE_PREFETCH(address) __builtin_prefetch(address)
#define ENSEMBLE_PREFETCH_EARLY(address) __builtin_prefetch(address, 0, 2)  // second-level cache
#else
#ifdef _MSC_VER
#define ENSEMBLE_INLINE __forceinline
#else
#define ENSEMBLE_INLINE inline
#endif
#define ENSEMBLE_INLINE_LAMBDA
#define ENSEMBLE_FLATTEN
#define ENSEMBLE_PREFETCH(address) ((void)(address))
#define ENSEMBLE_PREFETCH_EARLY(address) ((void)(address))
#endif

// Before a short loop: GCC would unroll it fully, and then not vectorise it.
#if ENSEMBLE_HAS_EXTENSIONS && !defined(__clang__)
#define ENSEMBLE_PRAGMA(text) _Pragma(#text)
#define ENSEMBLE_VECTORISE_FIRST(vectors) ENSEMBLE_PRAGMA(GCC unroll vectors)
#else
#define ENSEMBLE_VECTORISE_FIRST(vectors)
#endif

// clang-cl, which lacks __GNUC__, links no runtime for __builtin_cpu_supports. On Windows, GCC
// does not align the stack for the 32-byte vectors that it spills.
#if ENSEMBLE_HAS_EXTENSIONS && defined(__x86_64__) && defined(__GNUC__) && \
    (defined(__clang__) || !defined(_WIN32))
#include <immintrin.h>
#define ENSEMBLE_HAS_AVX2 1
#define ENSEMBLE_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#else
#define ENSEMBLE_HAS_AVX2 0
#define ENSEMBLE_AVX2
#endif

// Every 64-bit Arm processor has NEON, so the compiler vectorises plain loops with it anyway.
#if ENSEMBLE_HAS_EXTENSIONS && defined(__aarch64__)
#include <arm_neon.h>
#define ENSEMBLE_HAS_NEON 1
#else
#define ENSEMBLE_HAS_NEON 0
#endif

#define ENSEMBLE_HAS_SIMD (ENSEMBLE_HAS_AVX2 || ENSEMBLE_HAS_NEON)

namespace ensemble {

inline bool detect_simd() {
    const char* choice = std::getenv("ENSEMBLE_CORE_SIMD");
    if (choice != nullptr && std::strcmp(choice, "portable") == 0) return false;
#if ENSEMBLE_HAS_AVX2
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
#else
    return ENSEMBLE_HAS_NEON;
#endif
}

// Whether to run the kernels that are written with AVX2 or NEON instructions.
static const bool use_simd = detect_simd();

static inline bool use_avx2() { return ENSEMBLE_HAS_AVX2 && use_simd; }

// Defines `name`, which runs `name##_loop` as compiled for AVX2 or for any processor.
#define ENSEMBLE_DISPATCH(name)                                          \
    template <class... Args>                                             \
    ENSEMBLE_AVX2 auto name##_avx2(Args... args) {                       \
        return name##_loop(args...);                                     \
    }                                                                    \
    template <class... Args>                                             \
    inline auto name(Args... args) {                                     \
        return use_avx2() ? name##_avx2(args...) : name##_loop(args...); \
    }

// The same for a loop that is written in Cython: ENSEMBLE_VECTORISED(function, arguments...).
template <auto function, class... Args>
ENSEMBLE_AVX2 ENSEMBLE_FLATTEN auto with_avx2(Args... args) {
    return function(args...);
}
#define ENSEMBLE_VECTORISED(function, ...) \
    (ensemble::use_avx2() ? ensemble::with_avx2<function>(__VA_ARGS__) : function(__VA_ARGS__))

// Starts all but small buffers on a cache line, and asks for huge pages for large ones.
template <class T>
struct Allocator {
    using value_type = T;
    static constexpr size_t SMALL = 1024, HUGE_PAGE = size_t{1} << 21;
    static constexpr std::align_val_t LINE{64};

    Allocator() = default;
    template <class U>
    Allocator(const Allocator<U>&) {}

    T* allocate(size_t n) {
        const size_t size = n * sizeof(T);
        void* start = size < SMALL ? ::operator new(size) : ::operator new(size, LINE);
#ifdef MADV_HUGEPAGE
        if (size >= 2 * HUGE_PAGE) {
            const size_t gap = -reinterpret_cast<uintptr_t>(start) % HUGE_PAGE;
            const size_t whole_pages = (size - gap) / HUGE_PAGE * HUGE_PAGE;
            madvise(static_cast<char*>(start) + gap, whole_pages, MADV_HUGEPAGE);
        }
#endif
        return static_cast<T*>(start);
    }
    void deallocate(T* start, size_t n) {
        // Not `?:`, of which clang 14 would run both sides, taking them for constants.
        if (n * sizeof(T) < SMALL) return ::operator delete(start);
        ::operator delete(start, LINE);
    }
    bool operator==(const Allocator&) const { return true; }
    bool operator!=(const Allocator&) const { return false; }
};

template <class T>
struct Vector : std::vector<T, Allocator<T>> {
    // Scratch space for at least n items; what was there stays.
    T* room(size_t n) {
        if (this->size() < n) this->resize(n);
        return this->data();
    }
    void release() { Vector().swap(*this); }
};

inline int64_t bits_of(double value) {
    int64_t bits;
    std::memcpy(&bits, &value, sizeof bits);
    return bits;
}

inline double from_bits(int64_t bits) {
    double value;
    std::memcpy(&value, &bits, sizeof value);
    return value;
}

// Maps numbers to integers in the same order, with -0 as 0. No number maps to 0.
inline uint64_t order_key(double value) {
    const uint64_t bits = bits_of(value + 0.0);
    return bits ^ ((0 - (bits >> 63)) | uint64_t{1} << 63);
}

// The number of binary digits of `value`.
inline int bit_length(uint64_t value) {
#if ENSEMBLE_HAS_EXTENSIONS
    return value == 0 ? 0 : 64 - __builtin_clzll(value);
#else
    int length = 0;
    for (int half = 32; half > 0; half /= 2) {
        const int shift = value >> half != 0 ? half : 0;
        value >>= shift;
        length += shift;
    }
    return length + static_cast<int>(value);
#endif
}

}  // namespace ensemble
