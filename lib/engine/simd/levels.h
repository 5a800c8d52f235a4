// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// One number for each of the array's possible imperfections, so that a fit weighs them all in one go.

#pragma once

#include "../../priors.h"
#include "lanes.h"

#include <functional>

namespace gr::sbldoa::SBLDOA_BUILD {

constexpr int level_count = prior::imperfection_count;

struct Levels {
    std::array<Doubles, level_count / double_count> parts{};

    Levels() = default;
    Levels(double value) { parts.fill(value - Doubles{}); }

    double operator[](int level) const { return doubles(parts.data())[level]; }
    double& operator[](int level) { return doubles(parts.data())[level]; }

    template <class Operation>
    [[nodiscard, gnu::always_inline]] Levels with(const Levels& other, Operation operation) const {
        Levels result;
        for (std::size_t i = 0; i < parts.size(); ++i) {
            result.parts[i] = operation(parts[i], other.parts[i]);
        }
        return result;
    }

    [[nodiscard]] int least() const {
        const double* values = doubles(parts.data());
        return static_cast<int>(std::min_element(values, values + level_count) - values);
    }
};

inline Levels operator+(const Levels& a, const Levels& b) { return a.with(b, std::plus<>()); }
inline Levels operator-(const Levels& a, const Levels& b) { return a.with(b, std::minus<>()); }
inline Levels operator*(const Levels& a, const Levels& b) { return a.with(b, std::multiplies<>()); }
inline Levels operator/(const Levels& a, const Levels& b) { return a.with(b, std::divides<>()); }
inline Levels& operator+=(Levels& a, const Levels& b) { return a = a + b; }
inline Levels& operator-=(Levels& a, const Levels& b) { return a = a - b; }

inline Levels max(const Levels& a, const Levels& b) {
    return a.with(b, [](Doubles x, Doubles y) { return x > y ? x : y; });
}

//! Of positive normal numbers, to seven digits.
inline Levels log(const Levels& levels) {
    using Words = std::uint64_t __attribute__((vector_size(sizeof(Doubles))));
    return levels.with(levels, [](Doubles x, Doubles /*same*/) {
        constexpr int bits = 52;
        constexpr std::uint64_t bias = 1023;
        constexpr std::uint64_t mantissa = (std::uint64_t{1} << bits) - 1;
        const auto words = bit_cast<Words>(x);
        const Doubles exponent =
            bit_cast<Doubles>((words >> bits) | ((bias + bits) << bits)) - double(mantissa + 1 + bias);
        const auto rest = bit_cast<Doubles>((words & mantissa) | (bias << bits));
        const Doubles z = (rest - std::sqrt(2.0)) / (rest + std::sqrt(2.0));
        const Doubles z2 = z * z;
        return (exponent + 0.5) * std::log(2.0) + 2 * z * (1 + z2 * (1.0 / 3 + z2 * (1.0 / 5 + z2 * (1.0 / 7))));
    });
}

//! Sums logarithms, with few calls of the logarithm.
class LevelLogSum {
public:
    void add(const Levels& value) {
        constexpr int safe_factors = 8;
        d_product = d_product * value;
        if (++d_factors % safe_factors == 0) {
            d_total += log(d_product);
            d_product = 1;
        }
    }

    [[nodiscard]] Levels total() const { return d_total + log(d_product); }

private:
    Levels d_product = 1, d_total;
    int d_factors = 0;
};

} // namespace gr::sbldoa::SBLDOA_BUILD
