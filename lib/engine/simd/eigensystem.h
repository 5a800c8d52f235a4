// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// Eigenvalues and eigenvectors of a small Hermitian matrix, by Householder's reduction and the implicit QL method.
// Every frame needs a few, and Eigen's take longer than the rest of a short frame.

#pragma once

#include "lanes.h"

namespace gr::sbldoa::SBLDOA_BUILD {

class Eigensystem {
public:
    //! entry(row, column) gives the matrix. A real one has real eigenvectors.
    template <class Entry>
    void solve(int order, Entry entry) {
        reshape(order);
        for (int j = 0; j < order; ++j) {
            for (int i = 0; i < order; ++i) {
                const Precise value = entry(i, j);
                doubles(real(d_matrix, j))[i] = value.real();
                doubles(imag(d_matrix, j))[i] = value.imag();
            }
        }
        reduce();
        diagonalise();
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
    void diagonalise();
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
