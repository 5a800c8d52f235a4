// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// Complex vectors that lie along the lanes, and projections among them.
//
// The model is real: a complex vector stands for its real parts stacked on its imaginary parts.
// So dot() is real, and a vector is orthogonal to j times itself.

#pragma once

#include "lanes.h"
#include "matrix.h"

namespace gr::sbldoa::SBLDOA_BUILD {

//! A view of one complex vector. Lanes past its end hold zeros.
template <class Item>
struct Span {
    Item* data;
    int vectors;

    Item& operator[](int vector) const { return data[vector]; }
    operator Span<const Item>() const { return {data, vectors}; }

    [[nodiscard]] Complex at(int index) const {
        const auto& part = data[unsigned(index) / lane_count];
        return {floats(&part.re)[unsigned(index) % lane_count], floats(&part.im)[unsigned(index) % lane_count]};
    }

    void set(int index, Complex value) const {
        auto& part = data[unsigned(index) / lane_count];
        floats(&part.re)[unsigned(index) % lane_count] = value.real();
        floats(&part.im)[unsigned(index) % lane_count] = value.imag();
    }

    //! Sets each vector of lanes to make(its index).
    template <class Make>
    void fill(Make make) const {
        for (int v = 0; v < vectors; ++v) {
            data[v] = make(v);
        }
    }
};

using Column = Span<Phasors>;
using ConstColumn = Span<const Phasors>;

inline float dot(ConstColumn a, ConstColumn b) {
    Lanes total{};
    for (int v = 0; v < a.vectors; ++v) {
        total += real_product(a[v], b[v]);
    }
    return sum(total);
}

//! The complex inner product, conjugate in `a`.
inline Complex inner(ConstColumn a, ConstColumn b) {
    Phasors total{};
    for (int v = 0; v < a.vectors; ++v) {
        add_product(total, conj(a[v]), b[v]);
    }
    return sum(total);
}

inline void add_scaled(Column to, ConstColumn from, double factor) {
    to.fill([&](int v) { return to[v] + from[v] * static_cast<float>(factor); });
}

inline void add_times(Column to, ConstColumn from, Complex factor) {
    for (int v = 0; v < to.vectors; ++v) {
        add_product(to[v], from[v], splat(factor));
    }
}

inline void assign(Column to, ConstColumn from) {
    to.fill([&](int v) { return from[v]; });
}

inline void assign_times(Column to, ConstColumn from, Complex factor) {
    to.fill([&](int v) { return from[v] * splat(factor); });
}

inline void clear(Column column) {
    column.fill([](int /*vector*/) { return Phasors{}; });
}

class Columns {
public:
    //! Sets the shape and leaves the values to the caller.
    void reshape(int columns, int vectors) {
        d_columns = columns;
        d_vectors = vectors;
        reserve(d_data, static_cast<std::size_t>(columns) * vectors);
    }

    void zero(int columns, int vectors) {
        reshape(columns, vectors);
        std::fill_n(d_data.begin(), static_cast<std::size_t>(columns) * vectors, Phasors{});
    }

    //! Adds `size` times a vector, and with a `width` of 2 also j times that.
    void append(ConstColumn column, double size = 1, int width = 2) {
        reshape(d_columns + width, column.vectors);
        for (int i = 0; i < width; ++i) {
            assign_times((*this)[d_columns - width + i], column, Complex(size * Precise(1 - i, i)));
        }
    }

    void clear() { d_columns = 0; }

    [[nodiscard]] int size() const { return d_columns; }
    [[nodiscard]] int vectors() const { return d_vectors; }
    Column operator[](int column) { return {d_data.data() + std::ptrdiff_t{column} * d_vectors, d_vectors}; }
    ConstColumn operator[](int column) const { return {d_data.data() + std::ptrdiff_t{column} * d_vectors, d_vectors}; }

private:
    int d_columns = 0;
    int d_vectors = 0;
    std::vector<Phasors> d_data;
};

//! An orthonormal basis of some columns B, and the duals that give a vector's least-squares coefficients on them.
class Basis {
public:
    void build(const Columns& columns) {
        constexpr float rounding = 1e-6F;
        d_vectors.reshape(columns.size(), columns.vectors());
        reserve(d_factor, triangle(columns.size()));
        for (int m = 0; m < columns.size(); ++m) {
            const Column next = d_vectors[m];
            assign(next, columns[m]);
            const float length = dot(next, next);
            for (int i = 0; i < m; ++i) {
                d_factor[packed(m, i)] = dot(d_vectors[i], next);
                add_scaled(next, d_vectors[i], -d_factor[packed(m, i)]);
            }
            const float inverse = 1 / std::sqrt(std::max(dot(next, next), rounding * (length + rounding)));
            next.fill([&](int v) { return next[v] * inverse; });
            d_factor[packed(m, m)] = inverse;
        }
    }

    //! Leaves only the part of a vector that lies outside.
    void remove_from(Column vector) const {
        for (int m = 0; m < size(); ++m) {
            add_scaled(vector, d_vectors[m], -dot(d_vectors[m], vector));
        }
    }

    //! B (B'B)^-1
    void duals(Columns& to) const {
        to.reshape(size(), d_vectors.vectors());
        for (int m = size() - 1; m >= 0; --m) {
            to[m].fill([&](int v) {
                Phasors dual = d_vectors[m][v];
                for (int i = m + 1; i < size(); ++i) {
                    dual -= to[i][v] * d_factor[packed(i, m)];
                }
                return dual * d_factor[packed(m, m)];
            });
        }
    }

    [[nodiscard]] int size() const { return d_vectors.size(); }
    ConstColumn operator[](int index) const { return d_vectors[index]; }

private:
    Columns d_vectors;
    std::vector<float> d_factor; //!< Cholesky's, packed, with reciprocals on the diagonal
};

} // namespace gr::sbldoa::SBLDOA_BUILD
