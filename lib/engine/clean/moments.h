// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// The first and second moments of some snapshots: all that the explanation sees of them.

#pragma once

#include "../../priors.h"
#include "../model/frame.h"

namespace gr::sbldoa::SBLDOA_BUILD {

//! Snapshots without their impulses, each multiplied by the root of its weight.
struct Cleaned : Snapshots {
    std::vector<Lanes> roots;
    double weight = 0; //!< of them all

    void resize(int new_elements, int new_blocks) {
        reshape(new_elements, new_blocks);
        reserve(roots, blocks);
    }
};

class Moments {
public:
    static constexpr int blocks_per_sum = 32; //!< few enough for float sums, and for the processor's nearest cache

    void measure(const Cleaned& samples);
    //! The same in steps, for a caller that cleans as it goes.
    void clear(int elements);
    void add(const Cleaned& samples, int first_block, int end_block);
    void add_power(int n, double power) { d_covariance[n * elements() + n] += power; }
    void average(const Cleaned& samples);
    //! Takes a covariance from elsewhere, of which only the Hermitian part counts.
    void adopt(const std::vector<Precise>& covariance, int elements, double scale, double snapshots);

    //! Sets whether the second moments are about the mean or about zero.
    void centre(bool centred) { d_centring = centred ? 1 : 0; }
    [[nodiscard]] bool is_centred() const { return d_centring > 0; }

    [[nodiscard]] int elements() const { return count(d_mean); }
    [[nodiscard]] double snapshots() const { return d_snapshots; }
    [[nodiscard]] const std::vector<Precise>& mean() const { return d_mean; }
    //! The covariance about zero, row by row.
    [[nodiscard]] const std::vector<Precise>& products() const { return d_covariance; }
    //! The mean of x_n conj(x_m).
    [[nodiscard]] Precise covariance(int n, int m) const {
        return d_covariance[n * elements() + m] - d_centring * d_mean[n] * std::conj(d_mean[m]);
    }
    //! The mean of x_n x_m, which vanishes for circular signals.
    [[nodiscard]] Precise pseudo_covariance(int n, int m) const {
        return d_pseudo_covariance[n * elements() + m] - d_centring * d_mean[n] * d_mean[m];
    }
    //! A column of that about zero, in single precision.
    [[nodiscard]] ConstColumn pseudo_column(int m) const { return d_pseudo_columns[m]; }

private:
    template <int Width>
    void add_products(const Snapshots& samples, int first_block, int end_block, int n, int m);
    void add_own_products(const Cleaned& samples, int first_block, int end_block, int n);

    double d_snapshots = 0;
    double d_centring = 0;
    std::vector<Precise> d_mean, d_covariance, d_pseudo_covariance;
    Columns d_pseudo_columns;
};

} // namespace gr::sbldoa::SBLDOA_BUILD
