// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// Eigenvalues and eigenvectors of a small Hermitian matrix, by Householder's reduction and the implicit QL method.
// Every frame needs a few, and Eigen's take longer than the rest of a short frame.
// Single precision is enough, since the covariance was summed in it.

#pragma once

#include "columns.h"

namespace gr::sbldoa::SBLDOA_BUILD {

class Eigensystem {
public:
    //! entry(row, column) gives the lower triangle. A real matrix has real eigenvectors. What is left between two
    //! eigenvectors may be `tolerance` times the geometric mean of their eigenvalues.
    template <class Entry>
    void solve(int order, double tolerance, Entry entry) {
        d_unit = tiny;
        for (int j = 0; j < order; ++j) {
            d_unit += std::abs(std::real(entry(j, j)));
        }
        d_matrix.zero(order, vectors_for(order));
        for (int j = 0; j < order; ++j) {
            for (int i = j; i < order; ++i) {
                const Complex value(Precise(entry(i, j)) * (1 / d_unit));
                d_matrix[i].set(j, std::conj(value));
                d_matrix[j].set(i, value);
            }
        }
        reduce();
        diagonalise(tolerance);
    }

    //! Largest first.
    [[nodiscard]] double value(int k) const { return d_diagonal[d_sorted[k]] * d_unit; }
    [[nodiscard]] Complex vector(int k, int row) const { return d_basis[d_sorted[k]].at(row); }

private:
    void reduce();
    void reflect(int k, float scale);
    void diagonalise(double tolerance);
    void chase(int first, int last);

    double d_unit = 1; //!< the trace, by which the matrix is divided
    Columns d_matrix, d_basis, d_work;
    std::vector<double> d_diagonal, d_beside;
    std::vector<int> d_sorted;
};

} // namespace gr::sbldoa::SBLDOA_BUILD
