// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// What a fit's evidence holds besides the misfit and the parameters' priors.

#include "fit.h"

#include <numeric>

namespace gr::sbldoa::SBLDOA_BUILD {

//! ln of the measure of the eigenvectors' possible spans within the paths', over that within all the channels'.
double Fit::log_volume_ratio(const SignalSpace& space) const {
    const int width = space.real ? 1 : 2;
    double total = 0;
    for (int k = 0; k < space.size(); ++k) {
        total += d_log_spheres[std::max(d_basis.size() - width * k, 0)] -
                 d_log_spheres[2 * count(d_subspace.rows()) - width * k];
    }
    return total;
}

//! The evidence from how the eigenvectors lie within the paths' span. A wrong set of paths can span them too, but
//! seldom with waveforms that are unrelated.
Levels Fit::waveform_cost(const Hypothesis& hypothesis, const SignalSpace& space) {
    const int paths = count(hypothesis.paths);
    std::array<int, max_paths> order{};
    for (int a = 0; a < paths; ++a) {
        for (int b = 0; b < paths; ++b) {
            d_waveforms[a][b] = covariance(space, a, b);
        }
        order[a] = a;
    }
    const auto power = [&](int path) { return std::max(d_waveforms[path][path].real(), 0.0) + tiny; };
    // Each emitter in turn is the path with most power of its own, and is then taken out of the others.
    const int emitters = std::min(paths, hypothesis.rank);
    std::array<std::array<double, max_paths>, max_paths> shares;
    std::array<double, max_paths> powers{};
    LevelLogSum pairs;
    for (int i = 0; i < emitters; ++i) {
        std::iter_swap(order.begin() + i, std::max_element(order.begin() + i, order.begin() + paths,
                                                           [&](int a, int b) { return power(a) < power(b); }));
        const int own = order[i];
        powers[i] = power(own);
        for (int a = i + 1; a < paths; ++a) {
            const Precise share = d_waveforms[order[a]][own] / powers[i];
            shares[order[a]][i] = std::norm(share);
            for (int b = i + 1; b < paths; ++b) {
                d_waveforms[order[a]][order[b]] -= share * d_waveforms[own][order[b]];
            }
        }
        const double leakage = i == 0 ? 0 : dot(dual(own), dual(own));
        for (int j = 0; j < i; ++j) {
            const double related = (prior::usual_correlation + 1 / d_subspace.snapshots()) * powers[i] / powers[j];
            const Levels variance =
                (d_channel_variance + square(d_response.stray(hypothesis.paths[own].place))) * leakage + related;
            const Levels surprise = 1 + std::min(shares[own][j], 1.0) / variance;
            const double gap = 1 - d_subspace.power(i) / d_subspace.power(j); // equal eigenvalues fix no directions
            pairs.add(surprise * surprise * variance / (variance + square(gap)));
        }
    }
    return pairs.total() * (d_subspace.is_augmented() ? 0.5 : 1);
}

//! Close paths can span any pair of nearby eigenvectors by drawing together and nearly cancelling. The penalty of the
//! power that this needs keeps them apart.
void Fit::add_cancellation(const Hypothesis& hypothesis, const SignalSpace& space) {
    const int paths = count(hypothesis.paths);
    const double received = std::accumulate(space.powers.begin(), space.powers.end(), 0.0) / count(d_subspace.rows());
    double needed = 0;
    for (int p = 0; p < paths; ++p) {
        needed += covariance(space, p, p).real();
    }
    const double excess = needed / received - prior::usual_cancellation;
    if (excess <= 0) {
        return;
    }
    // The penalty is half the square of this residual.
    const double residual = std::sqrt(2 * prior::cancellation_penalty * square(excess) / (excess + 1));
    const double by_needed =
        prior::cancellation_penalty * excess * (excess + 2) / (square(excess + 1) * residual * received);
    std::array<double, max_paths> slopes{};
    for (int p = 0; p < paths; ++p) {
        const ConstColumn slope = d_slopes[p * slope_count(hypothesis) + 1];
        for (int q = 0; q < paths; ++q) {
            const Precise moved = Precise(inner(dual(q), slope) * d_factors[p]) * covariance(space, p, q);
            slopes[p] -= 2 * by_needed * moved.real();
        }
    }
    const int last = unknowns();
    for (int p = 0; p < paths; ++p) {
        for (int q = 0; q <= p; ++q) {
            d_system[packed(last - paths + p, last - paths + q)] += slopes[p] * slopes[q];
        }
        d_system[packed(last, last - paths + p)] -= residual * slopes[p];
    }
    d_system[packed(last, last)] += square(residual);
}

void Fit::conclude(Hypothesis& hypothesis, const SignalSpace& space) {
    const int paths = count(hypothesis.paths);
    const int first_place = unknowns() - paths;
    hypothesis.costs += log_volume_ratio(space) + waveform_cost(hypothesis, space);
    for (int p = paths - 1; p >= 0; --p) {
        Path& path = hypothesis.paths[p];
        path.shift = d_system[packed(unknowns(), first_place + p)];
        for (int later = p + 1; later < paths; ++later) {
            path.shift -= d_system[packed(first_place + later, first_place + p)] * hypothesis.paths[later].shift;
        }
    }
    hypothesis.coupling_variance = 0;
    for (int j = 2 * count(hypothesis.array.log_gains); j < unknowns(); ++j) {
        const Parameter& parameter = d_parameters[j];
        if (parameter.kind == Kind::place) {
            Path& path = hypothesis.paths[parameter.index];
            path.shift -= parameter.last_step;
            path.variance = posterior_variance(j);
            hypothesis.costs += square(d_response.overshoot(path.place)) / (path.variance * 2);
        } else if (parameter.kind == Kind::height) {
            hypothesis.paths[parameter.index].height_variance = posterior_variance(j)[hypothesis.level];
        } else if (parameter.kind != Kind::phase && d_response.has_kappa()) {
            hypothesis.coupling_variance =
                std::max(hypothesis.coupling_variance, posterior_variance(j)[hypothesis.level]);
        }
    }
    const double least = hypothesis.costs[hypothesis.level = hypothesis.costs.least()];
    double evidence = 0;
    for (int level = 0; level < level_count; ++level) {
        const double behind = hypothesis.costs[level] - least;
        evidence += behind < prior::pruning_margin ? std::exp(static_cast<float>(-behind)) : 0;
    }
    hypothesis.cost = std::isfinite(least) ? least - std::log(evidence) : std::numeric_limits<double>::max();
    const int dimensions = space.size() * (2 * count(d_subspace.rows()) - hypothesis.columns());
    hypothesis.freedom = dimensions - unknowns() + 2 * count(hypothesis.array.log_gains);
    const double freedom = std::max(hypothesis.freedom, 1);
    // The noise's own power is known only so well.
    const double doubt = freedom / (count(d_subspace.rows()) * d_subspace.snapshots());
    hypothesis.within_chance = d_system[packed(unknowns(), unknowns())][0] <
                               freedom + (prior::chance - 1) * std::sqrt(2 * freedom * (1 + doubt));
}

} // namespace gr::sbldoa::SBLDOA_BUILD
