// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

#include "eigensystem.h"

#include <numeric>

namespace gr::sbldoa::SBLDOA_BUILD {

//! Leaves a real tridiagonal matrix, and in d_basis the unitary matrix that leads to it.
void Eigensystem::reduce() {
    constexpr float negligible = 1e-15F;
    const int order = d_matrix.size();
    d_basis.zero(order, d_matrix.vectors());
    d_work.reshape(2, d_matrix.vectors());
    d_diagonal.resize(order);
    d_beside.assign(order, 0);
    for (int j = 0; j < order; ++j) {
        d_basis[j].set(j, 1);
    }
    Bits lane{};
    for (int i = 0; i < lane_count; ++i) {
        lane[i] = i;
    }
    const Column u = d_work[0];
    Complex turn = 1;
    for (int k = 0; k + 1 < order; ++k) {
        u.fill([&](int v) { return where(lane + v * lane_count > k, d_matrix[k][v]); });
        const float length = std::sqrt(dot(u, u));
        const float size = std::sqrt(std::norm(u.at(k + 1)));
        const Complex phase = size > negligible ? u.at(k + 1) / size : 1;
        turn *= phase;
        if (k + 2 < order && length > negligible) {
            u.fill([&](int v) { return u[v] + where(lane + v * lane_count == k + 1, splat(phase * length)); });
            reflect(k, 1 / (length * (length + size)));
            turn = -turn;
        }
        d_diagonal[k] = d_matrix[k].at(k).real();
        d_beside[k] = length;
        assign_times(d_basis[k + 1], d_basis[k + 1], turn); // later reflections leave this column alone
    }
    d_diagonal.back() = d_matrix[order - 1].at(order - 1).real();
}

//! Applies I - scale u u^H, where u is the first column of d_work and is zero down to row k.
void Eigensystem::reflect(int k, float scale) {
    const Column u = d_work[0];
    const Column p = d_work[1];
    const auto times_u = [&](const Columns& matrix, int v) {
        Phasors total{};
        for (int j = k + 1; j < matrix.size(); ++j) {
            total += matrix[j][v] * splat(u.at(j));
        }
        return total * scale;
    };
    p.fill([&](int v) { return times_u(d_matrix, v); });
    add_scaled(p, u, -dot(u, p) * scale / 2);
    for (int v = 0; v < u.vectors; ++v) {
        const Phasors turned = times_u(d_basis, v);
        for (int j = k + 1; j < d_matrix.size(); ++j) {
            d_basis[j][v] -= turned * conj(splat(u.at(j)));
            d_matrix[j][v] -= u[v] * conj(splat(p.at(j))) + p[v] * conj(splat(u.at(j)));
        }
    }
}

void Eigensystem::diagonalise(double tolerance) {
    constexpr int most_sweeps = 40;
    const int order = count(d_diagonal);
    for (int first = 0; first + 1 < order; ++first) {
        for (int sweep = 0; sweep < most_sweeps; ++sweep) {
            int last = first;
            while (last + 1 < order &&
                   square(d_beside[last]) >
                       square(tolerance) * std::abs(d_diagonal[last] * d_diagonal[last + 1]) + tiny) {
                ++last;
            }
            if (last == first) {
                break;
            }
            chase(first, last);
        }
    }
    d_sorted.resize(order);
    std::iota(d_sorted.begin(), d_sorted.end(), 0);
    std::sort(d_sorted.begin(), d_sorted.end(), [&](int a, int b) { return d_diagonal[a] > d_diagonal[b]; });
}

//! One QL sweep with Wilkinson's shift, up the block from `last` to `first`.
void Eigensystem::chase(int first, int last) {
    double* diagonal = d_diagonal.data();
    double* beside = d_beside.data();
    const double half_gap = (diagonal[first + 1] - diagonal[first]) / 2;
    const double root = std::copysign(std::sqrt(square(half_gap) + square(beside[first])), half_gap);
    double lead = diagonal[last] - diagonal[first] + square(beside[first]) / (half_gap + root);
    double sine = 1;
    double cosine = 1;
    double carried = 0;
    for (int i = last - 1; i >= first; --i) {
        const double bulge = sine * beside[i];
        const double kept = cosine * beside[i];
        const double squared = square(bulge) + square(lead) + square(tiny);
        const double length = std::sqrt(squared);
        const double inverse = length * (1 / squared); // the root and the division run side by side
        beside[i + 1] = length;
        sine = bulge * inverse;
        cosine = lead * inverse;
        const double below = diagonal[i + 1] - carried;
        const double mixed = (diagonal[i] - below) * sine + 2 * kept * cosine;
        carried = sine * mixed;
        diagonal[i + 1] = below + carried;
        lead = cosine * mixed - kept;
        const Column left = d_basis[i];
        const Column right = d_basis[i + 1];
        for (int v = 0; v < left.vectors; ++v) {
            const Phasors old = right[v];
            right[v] = left[v] * static_cast<float>(sine) + old * static_cast<float>(cosine);
            left[v] = left[v] * static_cast<float>(cosine) - old * static_cast<float>(sine);
        }
    }
    diagonal[first] -= carried;
    beside[first] = lead;
    beside[last] = 0;
}

} // namespace gr::sbldoa::SBLDOA_BUILD
