// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

#include "fit.h"

#include <numeric>

namespace gr::sbldoa::SBLDOA_BUILD {
namespace {

//! Sums logarithms, with few calls of the logarithm.
class LevelLogSum {
public:
    void add(const Levels& value) {
        constexpr int safe_factors = 8;
        d_product = d_product * value;
        if (++d_factors % safe_factors == 0) {
            d_total += log(d_product);
            d_product = 1;
        }
    }

    [[nodiscard]] Levels total() const { return d_total + log(d_product); }

private:
    Levels d_product = 1, d_total;
    int d_factors = 0;
};

//! The precision of the Gaussian that is as dense at its peak as a uniform law over `range`.
constexpr double flat_over(double range) { return 2 * pi / square(range); }

} // namespace

Fit::Fit(Response& response, const Subspace& subspace)
    : d_response(response), d_subspace(subspace), d_log_spheres{0, std::log(2.0), std::log(2 * pi)} {
    double total = 0;
    for (int level = 0; level < level_count; ++level) {
        const auto& imperfection = prior::imperfections[level];
        d_phase_variance[level] = square(imperfection.phase);
        d_amplitude_variance[level] = square(imperfection.amplitude);
        d_stray_variance[level] = square(imperfection.stray);
        d_prices[level] = imperfection.price;
        total += std::exp(-imperfection.price);
    }
    d_prices += std::log(total);
    d_channel_variance = d_stray_variance + d_amplitude_variance + d_phase_variance / (1 + d_phase_variance);
    for (int size = 3; size <= 2 * std::max(response.elements(), max_paths); ++size) {
        d_log_spheres.push_back(d_log_spheres[size - 2] + std::log(2 * pi / (size - 2)));
    }
}

void Fit::evaluate(const Hypothesis& hypothesis, const Targets& targets, bool with_slopes) {
    constexpr float least_length = 1e-12F;
    const int vectors = d_response.vectors();
    const int paths = count(hypothesis.paths);
    const int slopes = slope_count(hypothesis);
    const auto rows = static_cast<float>(d_subspace.rows().size());
    d_response.wire(hypothesis.wiring, d_subspace.whitening());
    d_slopes.reshape(paths * slopes, vectors);
    d_columns.reshape(hypothesis.columns(), vectors);
    for (int p = 0, first = 0; p < paths; first += hypothesis.paths[p++].width()) {
        const Path& path = hypothesis.paths[p];
        const Column response = d_slopes[p * slopes];
        if (with_slopes) {
            d_response.differentiate(path, d_slopes, p * slopes);
        } else {
            d_response.steer(path, response);
            d_response.receive(response);
        }
        const float scale = std::sqrt(rows / (dot(response, response) + least_length));
        d_first[p] = first;
        d_factors[p] = path.real_valued ? std::polar(scale, static_cast<float>(path.phase)) : scale;
        assign_times(d_columns[first], response, d_factors[p]);
        if (!path.real_valued) {
            d_columns[first + 1].fill([&](int v) { return times_j(d_columns[first][v]); });
        }
    }
    d_basis.build(d_columns);
    d_basis.duals(d_duals);
    d_residuals.reshape(targets.size(), vectors);
    reserve(d_amplitudes, std::size_t(targets.size()) * max_paths);
    for (int k = 0; k < targets.size(); ++k) {
        const ConstColumn target = targets.vectors[k];
        assign(d_residuals[k], target);
        for (int p = 0; p < paths; ++p) {
            const Complex amplitude(dot(dual(p), target),
                                    hypothesis.paths[p].real_valued ? 0 : dot(d_duals[d_first[p] + 1], target));
            d_amplitudes[k * max_paths + p] = amplitude;
            add_times(d_residuals[k], column(p), -amplitude);
        }
    }
    work += 16.0 * rows * paths * (paths + (d_response.is_coupled() ? rows : 0));
}

Levels Fit::variance(const Hypothesis& hypothesis, const Targets& targets, int target) const {
    constexpr double rounding = 1e-10;
    double spread = 0;
    double measured = 0;
    for (int p = 0; p < count(hypothesis.paths); ++p) {
        const double share = std::norm(amplitude(p, target)) / 2;
        spread += share;
        measured += share * square(d_response.stray(hypothesis.paths[p].place));
    }
    const Levels& strays = hypothesis.wiring.log_gains.empty() ? d_channel_variance : d_stray_variance;
    // A channel's gain scales its noise too, and uneven noise turns a weak target.
    const double turned = 2 * square(targets.unevenness / targets.powers[target]) / count(d_subspace.rows());
    return strays * spread + d_amplitude_variance * turned +
           (targets.sampling[target] + targets.artefacts[target] + measured + rounding);
}

void Fit::list_parameters(const Hypothesis& hypothesis) {
    d_parameters.clear();
    for (int n = 0; n < count(hypothesis.wiring.log_gains); ++n) {
        d_parameters.push_back({Kind::gain_amplitude, n, 0.5});
        d_parameters.push_back({Kind::gain_phase, n, 1});
    }
    for (int i = 0; i < count(hypothesis.wiring.coupling); ++i) {
        const double reach = d_response.has_kappa() ? prior::kappa_spread : 2 * prior::tap_spread;
        d_parameters.push_back({Kind::coupling_real, i, reach});
        d_parameters.push_back({Kind::coupling_imag, i, reach});
    }
    const double beam = d_response.beamwidth() / 3;
    for (int p = 0; p < count(hypothesis.paths); ++p) {
        if (hypothesis.paths[p].real_valued) {
            d_parameters.push_back({Kind::phase, p, 1});
        }
        if (hypothesis.paths[p].raised) {
            d_parameters.push_back({Kind::height, p, beam});
        }
    }
    for (int p = 0; p < count(hypothesis.paths); ++p) {
        d_parameters.push_back({Kind::place, p, beam});
    }
    d_width = unknowns() / double_count + 1;
    reserve(d_jacobian, std::size_t(2) * d_response.elements() * d_width);
    reserve(d_products, d_width);
    reserve(d_system, triangle(unknowns() + 1));
    for (auto* each : {&d_precisions, &d_inverse_pivots, &d_solution}) {
        reserve(*each, unknowns() + 1);
    }
}

//! Fills the Jacobian with how each parameter moves a target's explained part out of the paths' span.
void Fit::differentiate(const Hypothesis& hypothesis, int target) {
    const int elements = d_response.elements();
    const int slopes = slope_count(hypothesis);
    const int paths = count(hypothesis.paths);
    const std::ptrdiff_t row = std::ptrdiff_t{d_width} * double_count;
    double* entries = doubles(d_jacobian.data());
    std::fill_n(d_jacobian.begin(), 2 * elements * d_width, Doubles{});
    d_work.zero(2, d_response.vectors());
    const Column explained = d_work[0];
    const Column slope = d_work[1];
    for (int p = 0; p < paths; ++p) {
        add_times(explained, column(p), amplitude(p, target));
    }
    const auto put = [&](int j, int n, Complex value) {
        entries[2 * n * row + j] = value.real();
        entries[(2 * n + 1) * row + j] = value.imag();
    };
    const auto add_slope = [&](int p, int which, Complex turn) {
        add_times(slope, d_slopes[p * slopes + which], amplitude(p, target) * d_factors[p] * turn);
    };
    constexpr Complex j_unit(0, 1);
    for (int j = 0; j < unknowns(); ++j) {
        const auto [kind, index, reach, step, last_step] = d_parameters[j];
        if (kind == Kind::gain_amplitude || kind == Kind::gain_phase) {
            put(j, index, kind == Kind::gain_phase ? explained.at(index) * j_unit : explained.at(index));
            continue;
        }
        clear(slope);
        if (kind == Kind::coupling_real || kind == Kind::coupling_imag) {
            for (int p = 0; p < paths; ++p) {
                add_slope(p, 3 + index, kind == Kind::coupling_real ? 1 : j_unit);
            }
        } else {
            add_slope(index, kind == Kind::phase ? 0 : kind == Kind::place ? 1 : 2, kind == Kind::phase ? j_unit : 1);
        }
        for (int n = 0; n < elements; ++n) {
            put(j, n, slope.at(n));
        }
    }
    for (int n = 0; n < elements; ++n) {
        put(unknowns(), n, d_residuals[target].at(n));
    }
    for (int w = 0; w < d_width; ++w) {
        for (int m = 0; m < d_basis.size(); ++m) {
            Doubles by_real{};
            Doubles by_imag{};
            for (int n = 0; n < elements; ++n) {
                by_real += d_jacobian[2 * n * d_width + w] * double{d_basis[m].at(n).real()};
                by_imag += d_jacobian[(2 * n + 1) * d_width + w] * double{d_basis[m].at(n).imag()};
            }
            const Doubles share = by_real + by_imag;
            for (int n = 0; n < elements; ++n) {
                d_jacobian[2 * n * d_width + w] -= share * double{d_basis[m].at(n).real()};
                d_jacobian[(2 * n + 1) * d_width + w] -= share * double{d_basis[m].at(n).imag()};
            }
        }
    }
}

void Fit::add_curvature(const Levels& weight) {
    const int entries = 2 * d_response.elements();
    for (int i = 0; i <= unknowns(); ++i) {
        for (int w = 0; w <= i / double_count; ++w) {
            Doubles by_real{};
            Doubles by_imag{};
            for (int entry = 0; entry < entries; entry += 2) {
                const Doubles* row = &d_jacobian[std::size_t(entry) * d_width];
                by_real += row[w] * doubles(row)[i];
                by_imag += row[d_width + w] * doubles(row + d_width)[i];
            }
            d_products[w] = by_real + by_imag;
        }
        Levels* row = &d_system[triangle(i)];
        for (int j = 0; j <= i; ++j) {
            row[j] += weight * doubles(d_products.data())[j];
        }
    }
    work += 1.0 * unknowns() * (entries * (unknowns() + 4 * d_basis.size()) + level_count * unknowns());
}

void Fit::add_priors(const Hypothesis& hypothesis) {
    const Wiring& wiring = hypothesis.wiring;
    const int last = unknowns();
    for (int j = 0; j < last; ++j) {
        const int index = d_parameters[j].index;
        const auto [precision, excess] = [&]() -> std::pair<Levels, double> {
            switch (d_parameters[j].kind) {
                case Kind::gain_amplitude:
                    return {1 / d_amplitude_variance, wiring.log_gains[index].real()};
                case Kind::gain_phase:
                    return {1 / d_phase_variance, wiring.log_gains[index].imag()};
                case Kind::coupling_real:
                    return {1 / d_coupling.variance, (wiring.coupling[index] - d_coupling.mean).real()};
                case Kind::coupling_imag:
                    return {1 / d_coupling.variance, (wiring.coupling[index] - d_coupling.mean).imag()};
                case Kind::phase:
                    return {flat_over(pi), 0};
                case Kind::height:
                    return {flat_over(1), 0};
                default:
                    return {flat_over(2 * d_response.limit()), 0};
            }
        }();
        d_precisions[j] = precision;
        d_system[packed(j, j)] += precision;
        d_system[packed(last, j)] -= precision * excess;
        d_system[packed(last, last)] += precision * square(excess);
    }
}

//! Close paths can span any pair of nearby targets by drawing together and nearly cancelling. The price of the power
//! that this needs keeps them apart.
void Fit::add_cancellation(const Hypothesis& hypothesis, const Targets& targets) {
    const int paths = count(hypothesis.paths);
    const double received =
        std::accumulate(targets.powers.begin(), targets.powers.end(), 0.0) / count(d_subspace.rows());
    double needed = 0;
    for (int p = 0; p < paths; ++p) {
        needed += covariance(targets, p, p).real();
    }
    const double excess = needed / received - prior::usual_cancellation;
    if (excess <= 0) {
        return;
    }
    // The price is half the square of this residual.
    const double residual = std::sqrt(2 * prior::cancellation_price * square(excess) / (excess + 1));
    const double by_needed =
        prior::cancellation_price * excess * (excess + 2) / (square(excess + 1) * residual * received);
    std::array<double, max_paths> slopes{};
    for (int p = 0; p < paths; ++p) {
        const ConstColumn slope = d_slopes[p * slope_count(hypothesis) + 1];
        for (int q = 0; q < paths; ++q) {
            const Precise moved = Precise(inner(dual(q), slope) * d_factors[p]) * covariance(targets, p, q);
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

//! Factors the system as L D L'. That leaves the least misfit in its corner. Returns ln det(curvature / priors).
Levels Fit::eliminate() {
    LevelLogSum determinant;
    for (int i = 0; i <= unknowns(); ++i) {
        Levels* row = &d_system[triangle(i)];
        for (int j = 1; j < i; ++j) { // the row holds L D so far
            const Levels* above = &d_system[triangle(j)];
            Levels entry = row[j];
            for (int k = 0; k < j; ++k) {
                entry -= row[k] * above[k];
            }
            row[j] = entry;
        }
        Levels pivot = row[i];
        for (int j = 0; j < i; ++j) {
            const Levels scaled = row[j] * d_inverse_pivots[j];
            pivot -= scaled * row[j];
            row[j] = scaled;
        }
        row[i] = max(pivot, i < unknowns() ? d_precisions[i] : Levels(0));
        if (i < unknowns()) {
            d_inverse_pivots[i] = 1 / row[i];
            determinant.add(row[i] / d_precisions[i]);
        }
    }
    work += std::pow(unknowns(), 3) * level_count / 6;
    return determinant.total();
}

Levels Fit::posterior_variance(int parameter) {
    Levels total;
    for (int i = parameter; i < unknowns(); ++i) {
        Levels entry = i == parameter ? 1 : 0;
        for (int j = parameter; j < i; ++j) {
            entry -= d_system[packed(i, j)] * d_solution[j];
        }
        d_solution[i] = entry;
        total += entry * entry * d_inverse_pivots[i];
    }
    return total;
}

//! ln of the measure of the targets' possible spans within the paths', over that within all the channels'.
double Fit::log_volume_ratio(const Targets& targets) const {
    const int width = targets.real ? 1 : 2;
    double total = 0;
    for (int k = 0; k < targets.size(); ++k) {
        total += d_log_spheres[std::max(d_basis.size() - width * k, 0)] -
                 d_log_spheres[2 * count(d_subspace.rows()) - width * k];
    }
    return total;
}

void Fit::refine(Hypothesis& hypothesis, const Targets& targets, int steps) {
    list_parameters(hypothesis);
    const int corner = packed(unknowns(), unknowns());
    const int outside = 2 * count(d_subspace.rows()) - hypothesis.columns();
    const Levels prices = d_prices + targets.artefact_price;
    double stride = 1;
    Levels gains;
    for (int step = 0; step < steps; ++step) {
        evaluate(hypothesis, targets, true);
        std::fill_n(d_system.begin(), corner + 1, Levels());
        LevelLogSum variances;
        for (int k = 0; k < targets.size(); ++k) {
            const Levels spread = variance(hypothesis, targets, k);
            variances.add(spread * (2 * pi));
            differentiate(hypothesis, k);
            add_curvature(1 / spread);
        }
        add_priors(hypothesis);
        add_cancellation(hypothesis, targets);
        const Levels before = d_system[corner];
        const Levels determinant = eliminate();
        hypothesis.costs = (d_system[corner] + determinant + variances.total() * outside) * 0.5 + prices;
        hypothesis.level = hypothesis.costs.least();
        gains = (before - d_system[corner]) * 0.5;
        take_step(hypothesis, stride);
        if (gains[hypothesis.level] < prior::settled_gain || work > prior::search_budget) {
            break;
        }
    }
    if (steps == prior::most_steps && gains[hypothesis.level] > prior::settled_gain) {
        hypothesis.costs += gains; // what the steps have not reached is not earned
    }
    conclude(hypothesis, targets);
}

void Fit::take_step(Hypothesis& hypothesis, double& stride) {
    const int level = hypothesis.level;
    double longest = 1;
    double rebound = 0;
    for (int j = unknowns() - 1; j >= 0; --j) {
        Parameter& parameter = d_parameters[j];
        parameter.step = d_system[packed(unknowns(), j)][level];
        for (int i = j + 1; i < unknowns(); ++i) {
            parameter.step -= d_system[packed(i, j)][level] * d_parameters[i].step;
        }
        longest = std::max(longest, std::abs(parameter.step) / parameter.reach);
        rebound += (parameter.step + parameter.last_step / 2) * parameter.last_step / square(parameter.reach);
    }
    // A poor fit curves more than Gauss-Newton expects, and its steps then rebound.
    stride = rebound < 0 ? stride / 2 : std::min(stride * 1.5, 1.0);
    for (Parameter& parameter : d_parameters) {
        const double step = parameter.last_step = std::isfinite(parameter.step) ? parameter.step * stride / longest : 0;
        Wiring& wiring = hypothesis.wiring;
        const int index = parameter.index;
        switch (parameter.kind) {
            case Kind::gain_amplitude:
                wiring.log_gains[index] += step;
                break;
            case Kind::gain_phase:
                wiring.log_gains[index].imag(std::remainder(wiring.log_gains[index].imag() + step, 2 * pi));
                break;
            case Kind::coupling_real:
                wiring.coupling[index] += step;
                break;
            case Kind::coupling_imag:
                wiring.coupling[index] += Precise(0, step);
                break;
            case Kind::phase:
                hypothesis.paths[index].phase += step;
                break;
            case Kind::height:
                hypothesis.paths[index].height = std::min(hypothesis.paths[index].height + step, 1.0);
                break;
            default:
                hypothesis.paths[index].place += step;
        }
    }
}

//! The evidence from how the targets lie within the paths' span. A wrong set of paths can span them too, but seldom
//! with waveforms that are unrelated.
Levels Fit::waveform_cost(const Hypothesis& hypothesis, const Targets& targets) {
    const int paths = count(hypothesis.paths);
    std::array<int, max_paths> order{};
    for (int a = 0; a < paths; ++a) {
        for (int b = 0; b < paths; ++b) {
            d_waveforms[a][b] = covariance(targets, a, b);
        }
        order[a] = a;
    }
    const auto power = [&](int path) { return std::max(d_waveforms[path][path].real(), 0.0) + tiny; };
    // Each emitter in turn is the path with most power of its own, and is then taken out of the others.
    const int emitters = d_subspace.is_crowded() ? 0 : std::min(paths, hypothesis.rank);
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
    double lone = 0;
    for (int p = 0; p < paths && d_response.is_coupled(); ++p) {
        Lanes fourth{};
        for (int v = 0; v < d_response.vectors(); ++v) {
            fourth += square(norm(column(p)[v]));
        }
        lone += std::log(std::max(sum(fourth) / (2.0F * count(d_subspace.rows())), 1.0F));
    }
    return pairs.total() + prior::lone_price * lone;
}

Precise Fit::covariance(const Targets& targets, int a, int b) const {
    Precise total = 0;
    for (int k = 0; k < targets.size(); ++k) {
        total += Precise(amplitude(a, k) * std::conj(amplitude(b, k))) * targets.powers[k];
    }
    return total;
}

void Fit::conclude(Hypothesis& hypothesis, const Targets& targets) {
    const int paths = count(hypothesis.paths);
    const int first_place = unknowns() - paths;
    hypothesis.costs += log_volume_ratio(targets) + waveform_cost(hypothesis, targets);
    for (int p = paths - 1; p >= 0; --p) {
        Path& path = hypothesis.paths[p];
        path.shift = d_system[packed(unknowns(), first_place + p)];
        for (int later = p + 1; later < paths; ++later) {
            path.shift -= d_system[packed(first_place + later, first_place + p)] * hypothesis.paths[later].shift;
        }
    }
    hypothesis.coupling_variance = 0;
    for (int j = 2 * count(hypothesis.wiring.log_gains); j < unknowns(); ++j) {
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
        evidence += behind < prior::hopeless ? std::exp(static_cast<float>(-behind)) : 0;
    }
    hypothesis.cost = std::isfinite(least) ? least - std::log(evidence) : std::numeric_limits<double>::max();
    const int dimensions = targets.size() * (2 * count(d_subspace.rows()) - hypothesis.columns());
    hypothesis.freedom = dimensions - unknowns() + 2 * count(hypothesis.wiring.log_gains);
    const double freedom = std::max(hypothesis.freedom, 1);
    // The noise's own power is known only so well.
    const double doubt = freedom / (count(d_subspace.rows()) * d_subspace.snapshots());
    hypothesis.within_chance = d_system[packed(unknowns(), unknowns())][0] <
                               freedom + (prior::chance - 1) * std::sqrt(2 * freedom * (1 + doubt));
}

} // namespace gr::sbldoa::SBLDOA_BUILD
