// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// The compiler's vector type, as wide as this build's instruction set, and arithmetic on it.

#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace gr::sbldoa::SBLDOA_BUILD {

#if defined(__AVX512F__)
constexpr int lane_count = 16;
#elif defined(__AVX2__)
constexpr int lane_count = 8;
#else
constexpr int lane_count = 4;
#endif

using Lanes = float __attribute__((vector_size(4 * lane_count)));
using Bits = std::int32_t __attribute__((vector_size(4 * lane_count)));
using Complex = std::complex<float>;

constexpr int double_count = lane_count / 2;
using Doubles = double __attribute__((vector_size(8 * double_count)));
using Precise = std::complex<double>;

constexpr double pi = 3.14159265358979323846;
constexpr double degree = pi / 180;
constexpr double tiny = 1e-100; //!< added to a divisor that can be zero
constexpr int mantissa_bits = 23;
constexpr int exponent_bias = 127;

template <class Number>
constexpr Number square(Number x) {
    return x * x;
}

template <class Container>
int count(const Container& items) {
    return static_cast<int>(items.size());
}

template <class To, class From>
To bit_cast(const From& from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    std::memcpy(&to, &from, sizeof(to));
    return to;
}

constexpr int vectors_for(int values) { return (values + lane_count - 1) / lane_count; }

//! A run of vectors, read as one run of floats. GCC and Clang let the two alias.
inline float* floats(Lanes* lanes) { return static_cast<float*>(static_cast<void*>(lanes)); }
inline const float* floats(const Lanes* lanes) { return static_cast<const float*>(static_cast<const void*>(lanes)); }
inline double* doubles(Doubles* lanes) { return static_cast<double*>(static_cast<void*>(lanes)); }
inline const double* doubles(const Doubles* lanes) {
    return static_cast<const double*>(static_cast<const void*>(lanes));
}

inline Lanes load_unaligned(const void* from) {
    Lanes lanes;
    std::memcpy(&lanes, from, sizeof(lanes));
    return lanes;
}

//! Asks for huge pages: the first use of small ones takes several times as long as solving the frame that they hold.
template <class Item>
[[gnu::noinline]] void grow(std::vector<Item>& items, std::size_t size) {
    items.reserve(size);
#ifdef __linux__
    constexpr std::size_t page = 1 << 16; // a multiple of every usual page size
    constexpr std::size_t huge_page = 1 << 21;
    void* start = items.data();
    std::size_t bytes = size * sizeof(Item);
    if (std::align(page, huge_page, start, bytes) != nullptr) {
        madvise(start, bytes - bytes % page, MADV_HUGEPAGE); // only a hint, which the system may refuse
    }
#endif
    items.resize(size);
}

//! Makes room for `size` items, whose values are left to the caller.
template <class Item>
void reserve(std::vector<Item>& items, std::size_t size) {
    if (items.size() < size) {
        grow(items, size);
    }
}

inline Lanes splat(float value) { return value - Lanes{}; }
inline Lanes where(Bits condition, Lanes value) { return condition ? value : Lanes{}; }
inline Lanes max(Lanes a, Lanes b) { return a > b ? a : b; }
inline Lanes min(Lanes a, Lanes b) { return a < b ? a : b; }
inline Lanes abs(Lanes x) { return bit_cast<Lanes>(bit_cast<Bits>(x) & INT32_MAX); }

inline Lanes sqrt(Lanes x) {
    for (int i = 0; i < lane_count; ++i) {
        x[i] = std::sqrt(x[i]);
    }
    return x;
}

//! Combines the lanes pairwise, halving the width each time.
template <int Width = lane_count, class Vector, class Combine>
float reduce(Vector x, Combine combine) {
    if constexpr (Width == 2) {
        return combine(x[0], x[1]);
    } else {
        using Half __attribute__((vector_size(2 * Width))) = float;
        struct Halves {
            Half low, high;
        };
        const auto halves = bit_cast<Halves>(x);
        return reduce<Width / 2>(combine(halves.low, halves.high), combine);
    }
}

inline float sum(Lanes x) {
    return reduce(x, [](auto a, auto b) { return a + b; });
}

inline float largest(Lanes x) {
    return reduce(x, [](auto a, auto b) { return a > b ? a : b; });
}

inline bool any(Bits condition) { return largest(where(condition, splat(1))) > 0; }

//! Sums logarithms of positive normal floats, by multiplying their mantissas and adding their exponents.
class LogSum {
public:
    void add(Lanes x) {
        constexpr std::int32_t one = exponent_bias << mantissa_bits;
        constexpr std::int32_t mantissa = (1 << mantissa_bits) - 1;
        const auto bits = bit_cast<Bits>(d_product * x);
        d_exponents += (bits >> mantissa_bits) - exponent_bias;
        d_product = bit_cast<Lanes>((bits & mantissa) | one);
    }

    [[nodiscard]] double total() const {
        const float product = reduce(d_product, [](auto a, auto b) { return a * b; });
        return std::log(product) + std::log(2.0) * sum(__builtin_convertvector(d_exponents, Lanes));
    }

private:
    Lanes d_product = splat(1);
    Bits d_exponents{};
};

//! A complex number in each lane.
struct Phasors {
    Lanes re, im;
};

inline Phasors operator+(Phasors a, Phasors b) { return {a.re + b.re, a.im + b.im}; }
inline Phasors operator-(Phasors a, Phasors b) { return {a.re - b.re, a.im - b.im}; }
inline Phasors& operator+=(Phasors& a, Phasors b) { return a = a + b; }
inline Phasors& operator-=(Phasors& a, Phasors b) { return a = a - b; }
inline Phasors operator*(Phasors a, Lanes b) { return {a.re * b, a.im * b}; }
inline Phasors operator*(Phasors a, float b) { return {a.re * b, a.im * b}; }
inline Phasors operator*(Phasors a, Phasors b) { return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }
inline Phasors splat(Complex value) { return {splat(value.real()), splat(value.imag())}; }
inline Phasors conj(Phasors a) { return {a.re, -a.im}; }
inline Phasors times_j(Phasors a) { return {-a.im, a.re}; }
inline Phasors where(Bits condition, Phasors a) { return {where(condition, a.re), where(condition, a.im)}; }
inline Lanes real_product(Phasors a, Phasors b) { return a.re * b.re + a.im * b.im; }
inline Lanes norm(Phasors a) { return real_product(a, a); }
inline Complex sum(Phasors a) { return {sum(a.re), sum(a.im)}; }

//! The even and the odd floats of two vectors, as they lie in memory one after the other.
template <std::size_t... Index>
Phasors deinterleave(Lanes low, Lanes high, std::index_sequence<Index...> /*lanes*/) {
#ifdef __clang__
    return {__builtin_shufflevector(low, high, (2 * Index)...), __builtin_shufflevector(low, high, (2 * Index + 1)...)};
#else
    return {__builtin_shuffle(low, high, Bits{(2 * Index)...}), __builtin_shuffle(low, high, Bits{(2 * Index + 1)...})};
#endif
}

inline Phasors deinterleave(Lanes low, Lanes high) {
    return deinterleave(low, high, std::make_index_sequence<lane_count>());
}

//! The sums of both, in half the time.
inline std::pair<Complex, Complex> sums(Phasors a, Phasors b) {
    const auto pairs = [](Lanes low, Lanes high) {
        const Phasors parts = deinterleave(low, high);
        return parts.re + parts.im;
    };
    Lanes all = pairs(pairs(a.re, a.im), pairs(b.re, b.im));
    for (int each = lane_count / 4; each > 1; each /= 2) {
        all = pairs(all, all);
    }
    return {{all[0], all[1]}, {all[2], all[3]}};
}

//! total += a b, arranged as four fused multiply-adds.
inline void add_product(Phasors& total, Phasors a, Phasors b) {
    total.re = total.re + a.re * b.re - a.im * b.im;
    total.im = total.im + a.re * b.im + a.im * b.re;
}

//! x less the nearest whole number.
inline Lanes fraction(Lanes x) {
    constexpr float rounder = 3 << (mantissa_bits - 1);
    return x - ((x + rounder) - rounder);
}

//! exp(2 pi j turns), to float precision.
inline Phasors rotation(Lanes turns) {
    const Lanes half = fraction(turns) * static_cast<float>(pi);
    Phasors root{splat(1), splat(1)};
    for (int order = 12; order > 0; order -= 2) { // Taylor series of the half angle's cosine and sine
        root.re = 1 - root.re * (half * half * (1.0F / static_cast<float>(order * (order - 1))));
        root.im = 1 - root.im * (half * half * (1.0F / static_cast<float>(order * (order + 1))));
    }
    root.im *= half;
    return root * root;
}

} // namespace gr::sbldoa::SBLDOA_BUILD
