// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

#include "eigensystem.h"

#include <array>
#include <numeric>
#include <tuple>

namespace gr::sbldoa::SBLDOA_BUILD {

void Eigensystem::reshape(int order) {
    d_order = order;
    d_width = (order + double_count - 1) / double_count;
    const std::size_t size = std::size_t(2) * d_width * order;
    d_matrix.assign(size, Doubles{});
    d_basis.assign(size, Doubles{});
    reserve(d_work, std::size_t(4) * d_width);
    d_diagonal.resize(order);
    d_beside.assign(order, 0);
    for (int j = 0; j < order; ++j) {
        doubles(real(d_basis, j))[j] = 1;
    }
}

//! Leaves a real tridiagonal matrix, and in d_basis the unitary matrix that leads to it.
void Eigensystem::reduce() {
    Doubles lane{};
    for (int i = 0; i < double_count; ++i) {
        lane[i] = i;
    }
    Precise turn = 1;
    for (int k = 0; k + 1 < d_order; ++k) {
        const Precise next(doubles(real(d_matrix, k))[k + 1], doubles(imag(d_matrix, k))[k + 1]);
        Doubles squares{};
        for (int v = 0; v < d_width; ++v) {
            const auto below = lane > double(k - v * double_count);
            real(d_work, 0)[v] = below ? real(d_matrix, k)[v] : Doubles{};
            imag(d_work, 0)[v] = below ? imag(d_matrix, k)[v] : Doubles{};
            squares += square(real(d_work, 0)[v]) + square(imag(d_work, 0)[v]);
        }
        const double length = std::sqrt(sum(squares));
        const double size = std::sqrt(std::norm(next));
        const Precise phase = size > tiny ? next / size : 1;
        turn *= phase;
        if (k + 2 < d_order && length > tiny) {
            for (int v = 0; v < d_width; ++v) {
                const auto first = lane == double(k + 1 - v * double_count);
                real(d_work, 0)[v] += first ? phase.real() * length - Doubles{} : Doubles{};
                imag(d_work, 0)[v] += first ? phase.imag() * length - Doubles{} : Doubles{};
            }
            reflect(k, 1 / (length * (length + size)));
            turn = -turn;
        }
        d_diagonal[k] = doubles(real(d_matrix, k))[k];
        d_beside[k] = length;
        for (int v = 0; v < d_width; ++v) { // later reflections leave this column alone
            const Doubles re = real(d_basis, k + 1)[v];
            const Doubles im = imag(d_basis, k + 1)[v];
            real(d_basis, k + 1)[v] = re * turn.real() - im * turn.imag();
            imag(d_basis, k + 1)[v] = re * turn.imag() + im * turn.real();
        }
    }
    d_diagonal[d_order - 1] = doubles(real(d_matrix, d_order - 1))[d_order - 1];
}

//! Applies I - scale u u^H, where u is the first column of d_work and is zero down to row k.
void Eigensystem::reflect(int k, double scale) {
    Doubles* u_re = real(d_work, 0);
    Doubles* u_im = imag(d_work, 0);
    Doubles* p_re = real(d_work, 1);
    Doubles* p_im = imag(d_work, 1);
    const auto times_u = [&](std::vector<Doubles>& matrix, int v) {
        std::array<Doubles, 4> parts{};
        for (int j = k + 1; j < d_order; ++j) {
            parts[0] += real(matrix, j)[v] * doubles(u_re)[j];
            parts[1] += imag(matrix, j)[v] * doubles(u_im)[j];
            parts[2] += real(matrix, j)[v] * doubles(u_im)[j];
            parts[3] += imag(matrix, j)[v] * doubles(u_re)[j];
        }
        return std::pair{(parts[0] - parts[1]) * scale, (parts[2] + parts[3]) * scale};
    };
    const int first = (k + 1) / double_count;
    Doubles overlap{};
    for (int v = first; v < d_width; ++v) {
        std::tie(p_re[v], p_im[v]) = times_u(d_matrix, v);
        overlap += u_re[v] * p_re[v] + u_im[v] * p_im[v];
    }
    for (int v = 0; v < d_width; ++v) {
        const auto [re, im] = times_u(d_basis, v);
        for (int j = k + 1; j < d_order; ++j) {
            const double a = doubles(u_re)[j];
            const double b = doubles(u_im)[j];
            real(d_basis, j)[v] -= re * a + im * b;
            imag(d_basis, j)[v] -= im * a - re * b;
        }
    }
    const double share = sum(overlap) * scale / 2;
    for (int v = first; v < d_width; ++v) {
        p_re[v] -= share * u_re[v];
        p_im[v] -= share * u_im[v];
    }
    for (int j = k + 1; j < d_order; ++j) {
        const double a = doubles(u_re)[j];
        const double b = doubles(u_im)[j];
        const double c = doubles(p_re)[j];
        const double d = doubles(p_im)[j];
        for (int v = first; v < d_width; ++v) {
            real(d_matrix, j)[v] -= u_re[v] * c + u_im[v] * d + (p_re[v] * a + p_im[v] * b);
            imag(d_matrix, j)[v] -= u_im[v] * c - u_re[v] * d + (p_im[v] * a - p_re[v] * b);
        }
    }
}

void Eigensystem::diagonalise(double tolerance) {
    constexpr int most_sweeps = 40;
    for (int first = 0; first + 1 < d_order; ++first) {
        for (int sweep = 0; sweep < most_sweeps; ++sweep) {
            int last = first;
            while (last + 1 < d_order &&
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
    d_sorted.resize(d_order);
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
        Doubles* left = real(d_basis, i);
        Doubles* right = real(d_basis, i + 1);
        for (int v = 0; v < 2 * d_width; ++v) {
            const Doubles old = right[v];
            right[v] = sine * left[v] + cosine * old;
            left[v] = cosine * left[v] - sine * old;
        }
    }
    diagonal[first] -= carried;
    beside[first] = lead;
    beside[last] = 0;
}

} // namespace gr::sbldoa::SBLDOA_BUILD
