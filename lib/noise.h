// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// How many waveforms a covariance holds, once the noise's own shape is allowed for: channels of uneven power, and
// noise that the elements share. This is factor analysis. It is seldom needed, so it is compiled only once.

#pragma once

#include <gnuradio/sbldoa/solver.h>

namespace gr::sbldoa {

//! -ln of the chance that the largest of `dimensions` eigenvalues of white noise holds this share of their sum.
double significance(double share, double dimensions, double snapshots);

//! Whether `rank` waveforms leave enough of a covariance to measure each channel's noise, and `more` numbers besides.
constexpr bool shows_noise(int elements, int rank, int more = 0) {
    return (elements - rank) * (elements - rank) > elements + 1 + more;
}

struct Noise {
    int rank = 0;               //!< the most waveforms that it leaves
    std::vector<double> levels; //!< per row
    std::vector<double> shared; //!< the covariance between rows, with zeros on its diagonal; empty if there is none
};

class NoiseModel {
public:
    explicit NoiseModel(const Antennas& antennas);

    //! The noise that leaves the fewest waveforms, if that is fewer than `rank`. `covariance` is that of `rows`.
    [[nodiscard]] std::optional<Noise> fit(const std::vector<Precise>& covariance, const std::vector<int>& rows,
                                           double snapshots, int rank) const;
    //! That of two different elements, for waves from all around the horizon. A large array's counts as zero.
    [[nodiscard]] double isotropic_correlation(int n, int m) const {
        return d_correlations[1].empty() ? 0 : d_correlations[1][n * d_elements + m];
    }

private:
    int d_elements;
    //! Correlations as functions of distance: between nearest neighbours, from the horizon and from the whole sky.
    std::array<std::vector<double>, 3> d_correlations;
};

} // namespace gr::sbldoa
