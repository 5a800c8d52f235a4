// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

#include "noise.h"

#include "priors.h"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

namespace gr::sbldoa {
namespace {

using Eigen::MatrixXcd;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr double pi = 3.14159265358979323846;

//! By Stirling's series. std::lgamma writes to a global.
double log_gamma(double x) { return (x - 0.5) * std::log(x) - x + std::log(2 * pi) / 2 + 1 / (12 * x); }

//! Noise of covariance D (I + correlation x pattern) D, with D^2 = exp(log_levels), fitted by Fisher scoring.
class Factors {
public:
    Factors(const MatrixXcd& covariance, double snapshots, const VectorXd& levels)
        : d_covariance(&covariance), d_snapshots(snapshots), d_log_levels(levels.array().log()) {
        decompose();
    }

    //! Eigenvalues too large to be noise, however uneven.
    [[nodiscard]] int least_rank() const {
        const double spread = 1 + std::sqrt(size() / d_snapshots);
        return (d_values.array() > prior::uneven_noise_reach * spread * spread * d_values[0]).count();
    }

    //! Whether the noise can leave only `rank` of the waveforms that white noise leaves.
    bool fit(int rank, int white_rank, MatrixXd pattern) {
        d_pattern = std::move(pattern);
        const int rest = size() - rank;
        const double allowance = (white_rank - rank - 1) * prior::fault_penalty;
        for (int step = 0; step < prior::most_steps / 2 && (step == 0 || !holds(rest, allowance)); ++step) {
            if (!improve(rest) || !decompose()) {
                return false;
            }
        }
        return holds(rest, allowance);
    }

    [[nodiscard]] Noise noise(int rank) const {
        const VectorXd levels = d_log_levels.array().exp() * d_values.head(size() - rank).mean();
        Noise noise{rank, {levels.begin(), levels.end()}, {}};
        if (d_correlation != 0) {
            const MatrixXd shared = d_correlation * d_pattern.cwiseProduct((levels * levels.transpose()).cwiseSqrt());
            noise.shared.assign(shared.data(), shared.data() + shared.size());
        }
        return noise;
    }

private:
    [[nodiscard]] int size() const { return static_cast<int>(d_log_levels.size()); }

    //! Each channel's log level, less the median.
    [[nodiscard]] VectorXd deviations() const {
        VectorXd sorted = d_log_levels;
        std::nth_element(sorted.begin(), sorted.begin() + (size() - 1) / 2, sorted.end());
        return d_log_levels.array() - sorted[(size() - 1) / 2];
    }

    //! Whether what is left is white, but for chance and `allowance`, once the noise's own penalty is paid.
    [[nodiscard]] bool holds(int rest, double allowance) const {
        const auto values = d_values.head(rest).array();
        double cost = -d_snapshots * (values / values.mean()).log().sum();
        for (const double deviation : deviations()) {
            const double tail = prior::noise_spread_tail;
            const double penalty = (tail + 1) / 2 * std::log1p(std::pow(deviation / prior::noise_spread, 2) / tail);
            cost += deviation > 0 ? std::min(penalty, prior::fault_penalty) : penalty;
        }
        const double by_chance = (rest * rest - 1) / 2.0 * (1 + size() / d_snapshots);
        return cost < by_chance + prior::chance * (std::sqrt(by_chance) + 1) + allowance;
    }

    //! Finds the eigenvalues, smallest first, and eigenvectors of the covariance under the present noise.
    bool decompose() {
        const VectorXd scales = (-d_log_levels / 2).array().exp();
        MatrixXcd whitened = d_covariance->cwiseProduct(scales * scales.transpose());
        MatrixXcd whitening;
        if (d_correlation != 0) {
            const Eigen::LLT<MatrixXd> factor(MatrixXd::Identity(size(), size()) + d_correlation * d_pattern);
            if (factor.info() != Eigen::Success) {
                return false;
            }
            whitening = factor.matrixL().solve(MatrixXd::Identity(size(), size())).cast<Precise>();
            whitened = whitening.lazyProduct(whitened).eval().lazyProduct(whitening.adjoint());
        }
        const Eigen::SelfAdjointEigenSolver<MatrixXcd> solver(whitened);
        d_values = solver.eigenvalues();
        d_vectors =
            d_correlation != 0 ? whitening.adjoint().lazyProduct(solver.eigenvectors()).eval() : solver.eigenvectors();
        return solver.info() == Eigen::Success && d_values[0] > 0;
    }

    //! One step. Returns false if the model cannot account for most of what is left.
    bool improve(int rest) {
        const int parameters = size() + (d_pattern.size() > 0 ? 1 : 0);
        const VectorXd misfit = d_values.head(rest).array() / d_values.head(rest).mean() - 1;
        const MatrixXcd basis = d_vectors.leftCols(rest);
        MatrixXcd dual = basis;
        if (d_correlation != 0) {
            dual += (d_correlation * d_pattern).cast<Precise>().lazyProduct(basis);
        }
        // Each parameter's effect on the whitened noise, as a real vector, without the common level.
        MatrixXd effects(2 * rest * rest, parameters);
        VectorXd gradient(parameters);
        MatrixXcd effect(rest, rest);
        for (int i = 0; i < parameters; ++i) {
            if (i < size()) {
                effect = basis.row(i).adjoint().lazyProduct(dual.row(i)) / 2;
                effect += effect.adjoint().eval();
            } else {
                effect = basis.adjoint().lazyProduct(d_pattern.cast<Precise>().lazyProduct(basis).eval());
            }
            effect.diagonal().array() -= effect.trace() / static_cast<double>(rest);
            gradient[i] = effect.diagonal().real().dot(misfit);
            effects.col(i) = Eigen::Map<const VectorXd>(reinterpret_cast<const double*>(effect.data()), effects.rows());
        }
        MatrixXd curvature = effects.transpose().lazyProduct(effects);
        VectorXd pull = gradient;
        const VectorXd deviation = deviations();
        for (int i = 0; i < parameters; ++i) {
            const double value = i < size() ? deviation[i] : d_correlation;
            const double tail = prior::noise_spread_tail;
            const double variance = i < size() ? (tail * std::pow(prior::noise_spread, 2) + value * value) / (tail + 1)
                                               : std::pow(prior::shared_noise_spread, 2);
            curvature(i, i) += 1 / (variance * d_snapshots);
            pull[i] -= value / (variance * d_snapshots);
        }
        const VectorXd step = curvature.llt().solve(pull);
        d_log_levels += step.head(size()).cwiseMax(-1).cwiseMin(1);
        if (parameters > size()) {
            move_correlation(step[size()]);
        }
        const double by_chance = rest * (rest + 2 * prior::chance) / d_snapshots;
        return std::max(gradient.dot(step), 0.0) > (misfit.squaredNorm() - by_chance) / 2;
    }

    //! Shortens the step until the noise is a covariance.
    void move_correlation(double step) {
        const MatrixXd identity = MatrixXd::Identity(size(), size());
        for (int tries = 0; tries < prior::most_steps; ++tries, step *= 0.8) {
            if ((identity + (d_correlation + step) * d_pattern).llt().info() == Eigen::Success) {
                d_correlation += step;
                return;
            }
        }
    }

    const MatrixXcd* d_covariance;
    double d_snapshots;
    VectorXd d_log_levels;
    MatrixXd d_pattern;
    double d_correlation = 0;
    VectorXd d_values;
    MatrixXcd d_vectors;
};

} // namespace

// The largest eigenvalue's density in a complex Wishart matrix, with the others put at their mean, over its slope.
double significance(double share, double dimensions, double snapshots) {
    const double few = std::min(dimensions, snapshots);
    const double many = std::max(dimensions, snapshots);
    const double rest = std::max(1 - share, prior::resolution * prior::resolution);
    const double gap = share - rest / (few - 1);
    const double freedom = (few - 1) * (many - 1);
    const double slope = (freedom - 1) / rest - (many - few) / share - 2 * few / gap;
    if (few < 2 || !(gap > 0) || (!(slope > 0) && freedom > 1)) {
        return 0;
    }
    const double log_density = log_gamma(few * many) - log_gamma(few) - log_gamma(many) - log_gamma(freedom) +
                               (many - few) * std::log(share) + (freedom - 1) * std::log(rest) +
                               2 * (few - 1) * std::log(gap);
    return std::max(std::log(std::max(slope, 0.0) + 1 / rest) - log_density, 0.0);
}

NoiseModel::NoiseModel(const Antennas& antennas) : d_elements(static_cast<int>(antennas.positions.size())) {
    if (d_elements > prior::most_gains) {
        return;
    }
    double nearest = std::numeric_limits<double>::infinity();
    std::vector<double> distances;
    for (const auto& a : antennas.positions) {
        for (const auto& b : antennas.positions) {
            distances.push_back(std::hypot(a[0] - b[0], a[1] - b[1]));
            nearest = distances.back() > 0 ? std::min(nearest, distances.back()) : nearest;
        }
    }
    for (const double distance : distances) {
        const double phase = 2 * pi * distance;
        d_correlations[0].push_back(distance > 0 && distance < 1.1 * nearest ? 1 : 0);
        d_correlations[1].push_back(distance > 0 ? j0(phase) : 0); // POSIX has the Bessel function
        d_correlations[2].push_back(distance > 0 ? std::sin(phase) / phase : 0);
    }
}

std::optional<Noise> NoiseModel::fit(const std::vector<Precise>& covariance, const std::vector<int>& rows,
                                     double snapshots, int rank) const {
    const int size = static_cast<int>(rows.size());
    const MatrixXcd matrix = Eigen::Map<const MatrixXcd>(covariance.data(), size, size);
    // What the other channels cannot predict of each is its noise, and a little more.
    const VectorXd unshared = matrix.llt().solve(MatrixXcd::Identity(size, size)).diagonal().real().cwiseInverse();
    if (!(unshared.minCoeff() > 0) || !unshared.allFinite()) {
        return std::nullopt;
    }
    const Factors start(matrix, snapshots, unshared);
    const int white_rank = rank;
    std::optional<Noise> best;
    for (int fewer = start.least_rank(); fewer < rank && shows_noise(size, fewer); ++fewer) {
        if (Factors factors = start; factors.fit(fewer, white_rank, {})) {
            best = factors.noise(rank = fewer);
        }
    }
    if (rank == 0 || !shows_noise(size, 0, 1)) {
        return best;
    }
    const Factors even(matrix, snapshots, VectorXd::Ones(size));
    for (int fewer = 0; fewer < rank && shows_noise(size, fewer, 1); ++fewer) {
        for (const auto& correlations : d_correlations) {
            const Eigen::Map<const MatrixXd> all(correlations.data(), d_elements, d_elements);
            if (Factors factors = even; factors.fit(fewer, white_rank, all(rows, rows))) {
                return factors.noise(fewer);
            }
        }
    }
    return best;
}

} // namespace gr::sbldoa
