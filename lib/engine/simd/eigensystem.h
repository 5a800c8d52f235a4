// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// Eigenvalues and eigenvectors of a small Hermitian matrix, by Householder's reduction and the implicit QL method.
// Every frame needs a few, and Eigen's take longer than the rest of a short frame.

#pragma once

#include "lanes.h"

namespace gr::sbldoa::SBLDOA_BUILD {

class Eigensystem {
public:
    //! entry(row, column) gives the lower triangle. A real matrix has real eigenvectors. What is left between two
    //! eigenvectors may be `tolerance` times the geometric mean of their eigenvalues.
    template <class Entry>
    void solve(int order, double tolerance, Entry entry) {
        reshape(order);
        for (int j = 0; j < order; ++j) {
            for (int i = j; i < order; ++i) {
                const Precise value = entry(i, j);
                doubles(real(d_matrix, j))[i] = doubles(real(d_matrix, i))[j] = value.real();
                doubles(imag(d_matrix, i))[j] = -value.imag();
                doubles(imag(d_matrix, j))[i] = value.imag();
            }
        }
        reduce();
        diagonalise(tolerance);
    }

    [[nodiscard]] int order() const { return d_order; }
    //! Largest first.
    [[nodiscard]] double value(int k) const { return d_diagonal[d_sorted[k]]; }
    [[nodiscard]] Precise vector(int k, int row) const {
        const Doubles* column = &d_basis[std::size_t(2) * d_width * d_sorted[k]];
        return {doubles(column)[row], doubles(column + d_width)[row]};
    }

private:
    void reshape(int order);
    void reduce();
    void reflect(int k, double scale);
    void diagonalise(double tolerance);
    void chase(int first, int last);
    [[nodiscard]] Doubles* real(std::vector<Doubles>& matrix, int column) const {
        return &matrix[std::size_t(2) * d_width * column];
    }
    [[nodiscard]] Doubles* imag(std::vector<Doubles>& matrix, int column) const {
        return real(matrix, column) + d_width;
    }

    int d_order = 0;
    int d_width = 0; //!< vectors that hold a column's real parts; its imaginary parts follow
    std::vector<Doubles> d_matrix, d_basis, d_work;
    std::vector<double> d_diagonal, d_beside;
    std::vector<int> d_sorted;
};

} // namespace gr::sbldoa::SBLDOA_BUILD
