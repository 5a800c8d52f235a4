// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

#include "moments.h"

namespace gr::sbldoa::SBLDOA_BUILD {

void Moments::clear(int elements) {
    d_mean.assign(elements, 0);
    d_covariance.assign(std::size_t(elements) * elements, 0);
    d_pseudo_covariance.assign(d_covariance.size(), 0);
    d_pseudo_columns.zero(elements, vectors_for(elements));
    d_centring = 0;
}

//! Element n with `Width` elements from m on.
template <int Width>
void Moments::add_products(const Snapshots& samples, int first_block, int end_block, int n, int m) {
    std::array<Phasors, Width> with_real{};
    std::array<Phasors, Width> with_imag{};
    for (int b = first_block; b < end_block; ++b) {
        const Phasors* block = samples[b];
#pragma GCC unroll 4
        for (int i = 0; i < Width; ++i) {
            with_real[i] += block[n] * block[m + i].re;
            with_imag[i] += block[n] * block[m + i].im;
        }
    }
    for (int i = 0; i < Width; ++i) {
        const auto [covariance, pseudo] =
            sums(with_real[i] - times_j(with_imag[i]), with_real[i] + times_j(with_imag[i]));
        d_covariance[n * elements() + m + i] += covariance;
        d_pseudo_covariance[n * elements() + m + i] += pseudo;
    }
}

//! Element n's mean, and its products with itself.
void Moments::add_own_products(const Cleaned& samples, int first_block, int end_block, int n) {
    Phasors total{}, squares{};
    Lanes mixed{};
    for (int b = first_block; b < end_block; ++b) {
        const Phasors& sample = samples[b][n];
        total += sample * samples.roots[b];
        squares += Phasors{square(sample.re), square(sample.im)};
        mixed += sample.re * sample.im;
    }
    const auto [mean, pseudo] = sums(total, {squares.re - squares.im, 2 * mixed});
    d_mean[n] += mean;
    d_covariance[n * elements() + n] += sum(squares.re + squares.im);
    d_pseudo_covariance[n * elements() + n] += pseudo;
}

void Moments::add(const Cleaned& samples, int first_block, int end_block) {
    constexpr int widest = lane_count == 16 ? 4 : 2; // as the registers allow
    for (int n = 0; n < samples.elements; ++n) {
        add_own_products(samples, first_block, end_block, n);
        int m = 0;
        for (; m + widest <= n; m += widest) {
            add_products<widest>(samples, first_block, end_block, n, m);
        }
        with_order<1, 2, 3>(n - m, [&](auto width) {
            if constexpr (!std::is_integral_v<decltype(width)>) {
                add_products<width>(samples, first_block, end_block, n, m);
            }
        });
    }
}

void Moments::measure(const Cleaned& samples) {
    clear(samples.elements);
    for (int first = 0; first < samples.blocks; first += blocks_per_sum) {
        add(samples, first, std::min(first + blocks_per_sum, samples.blocks));
    }
    average(samples);
}

void Moments::average(const Cleaned& samples) {
    const int size = elements();
    const double scale = 1 / (samples.weight + tiny);
    d_snapshots = samples.present;
    for (int n = 0; n < size; ++n) {
        d_mean[n] *= scale;
        for (int m = 0; m <= n; ++m) {
            const Precise covariance = d_covariance[n * size + m] * scale;
            d_covariance[n * size + m] = n == m ? covariance.real() : covariance;
            d_covariance[m * size + n] = std::conj(d_covariance[n * size + m]);
            d_pseudo_covariance[m * size + n] = d_pseudo_covariance[n * size + m] *= scale;
            d_pseudo_columns[m].set(n, Complex(d_pseudo_covariance[n * size + m]));
            d_pseudo_columns[n].set(m, Complex(d_pseudo_covariance[n * size + m]));
        }
    }
}

void Moments::adopt(const std::vector<Precise>& covariance, int elements, double scale, double snapshots) {
    clear(elements);
    d_snapshots = snapshots;
    for (int n = 0; n < elements; ++n) {
        for (int m = 0; m < elements; ++m) {
            d_covariance[n * elements + m] =
                covariance[n * elements + m] * (scale / 2) + std::conj(covariance[m * elements + n]) * (scale / 2);
        }
    }
}

} // namespace gr::sbldoa::SBLDOA_BUILD
