// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

#include "fit.h"

namespace gr::sbldoa::SBLDOA_BUILD {
namespace {

//! The precision of the Gaussian that is as dense at its peak as a uniform law over `range`.
constexpr double flat_over(double range) { return 2 * pi / square(range); }

//! The standard lets a complex number be read as its two parts.
double* parts(Precise& number) { return static_cast<double*>(static_cast<void*>(&number)); }

} // namespace

Fit::Fit(Response& response, const Subspace& subspace, const CouplingBelief& coupling)
    : d_response(response),
      d_subspace(subspace),
      d_coupling(coupling),
      d_log_spheres{0, std::log(2.0), std::log(2 * pi)} {
    double total = 0;
    for (int level = 0; level < level_count; ++level) {
        const auto& imperfection = prior::imperfections[level];
        d_phase_precision[level] = 1 / square(imperfection.phase);
        d_amplitude_variance[level] = square(imperfection.amplitude);
        d_stray_variance[level] = square(imperfection.stray);
        // Two elements can never show that their phases are far off, so they must be trusted not to be.
        const bool unseen =
            response.elements() == 2 && std::max(imperfection.phase, imperfection.stray) > prior::bad_fit;
        d_penalties[level] = imperfection.penalty + (unseen ? prior::pruning_margin : 0);
        total += std::exp(-d_penalties[level]);
    }
    d_penalties += std::log(total);
    d_channel_variance = d_stray_variance + d_amplitude_variance + 1 / (1 + d_phase_precision);
    for (int size = 3; size <= 2 * std::max(response.elements(), max_paths); ++size) {
        d_log_spheres.push_back(d_log_spheres[size - 2] + std::log(2 * pi / (size - 2)));
    }
}

void Fit::evaluate(const Hypothesis& hypothesis, const SignalSpace& space, bool with_slopes) {
    constexpr float least_length = 1e-12F;
    const int vectors = d_response.vectors();
    const int paths = count(hypothesis.paths);
    const int slopes = slope_count(hypothesis);
    const auto rows = static_cast<float>(d_subspace.rows().size());
    d_response.set_state(hypothesis.array, d_subspace.whitening());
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
    d_residuals.reshape(space.size(), vectors);
    reserve(d_amplitudes, std::size_t(space.size()) * max_paths);
    for (int k = 0; k < space.size(); ++k) {
        const ConstColumn eigenvector = space.vectors[k];
        assign(d_residuals[k], eigenvector);
        for (int p = 0; p < paths; ++p) {
            const Complex amplitude(dot(dual(p), eigenvector),
                                    hypothesis.paths[p].real_valued ? 0 : dot(d_duals[d_first[p] + 1], eigenvector));
            d_amplitudes[k * max_paths + p] = amplitude;
            add_times(d_residuals[k], column(p), -amplitude);
        }
    }
    work += 16.0 * rows * paths * (paths + (d_response.is_coupled() ? rows : 0));
}

Levels Fit::variance(const Hypothesis& hypothesis, const SignalSpace& space, int k) const {
    constexpr double rounding = 1e-10;
    double spread = 0;
    double measured = 0;
    for (int p = 0; p < count(hypothesis.paths); ++p) {
        const double share = std::norm(amplitude(p, k)) / 2;
        spread += share;
        measured += share * square(d_response.stray(hypothesis.paths[p].place));
    }
    const Levels& strays = hypothesis.array.log_gains.empty() ? d_channel_variance : d_stray_variance;
    // A channel's gain scales its noise too, and uneven noise turns a weak eigenvector.
    const double turned = 2 * square(space.unevenness / space.powers[k]) / count(d_subspace.rows());
    return strays * spread + d_amplitude_variance * turned +
           (space.sampling[k] + space.artefacts[k] + measured + rounding);
}

void Fit::list_parameters(Hypothesis& hypothesis) {
    ArrayState& array = hypothesis.array;
    d_parameters.clear();
    for (int n = 0; n < count(array.log_gains); ++n) {
        d_parameters.push_back({Kind::gain_amplitude, n, parts(array.log_gains[n]), 0.5, 1 / d_amplitude_variance, 0});
        d_parameters.push_back({Kind::gain_phase, n, parts(array.log_gains[n]) + 1, 1, d_phase_precision, 0});
    }
    for (int i = 0; i < count(array.coupling); ++i) {
        const double reach = d_response.has_kappa() ? prior::kappa_spread : 2 * prior::tap_spread;
        const double precision = 1 / d_coupling.variance(array);
        const Precise mean = d_coupling.mean(array);
        d_parameters.push_back({Kind::coupling_real, i, parts(array.coupling[i]), reach, precision, mean.real()});
        d_parameters.push_back({Kind::coupling_imag, i, parts(array.coupling[i]) + 1, reach, precision, mean.imag()});
    }
    const double beam = prior::lobe_width * d_response.beamwidth();
    for (int p = 0; p < count(hypothesis.paths); ++p) {
        if (hypothesis.paths[p].real_valued) {
            d_parameters.push_back({Kind::phase, p, &hypothesis.paths[p].phase, 1, flat_over(pi)});
        }
        if (hypothesis.paths[p].raised) {
            d_parameters.push_back({Kind::height, p, &hypothesis.paths[p].height, beam, flat_over(1)});
        }
    }
    for (int p = 0; p < count(hypothesis.paths); ++p) {
        const double reach = beam / std::clamp(1 - hypothesis.paths[p].height, beam, 1.0);
        d_parameters.push_back({Kind::place, p, &hypothesis.paths[p].place, reach, flat_over(2 * d_response.limit())});
    }
    d_width = unknowns() / double_count + 1;
    reserve(d_jacobian, std::size_t(2) * d_response.elements() * d_width);
    reserve(d_products, d_width);
    reserve(d_system, triangle(unknowns() + 1));
    reserve(d_inverse_pivots, unknowns());
    reserve(d_solution, unknowns());
}

//! Fills the Jacobian with how each parameter moves an eigenvector's explained part out of the paths' span.
void Fit::differentiate(const Hypothesis& hypothesis, int k) {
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
        add_times(explained, column(p), amplitude(p, k));
    }
    const auto put = [&](int j, int n, Complex value) {
        entries[row * 2 * n + j] = value.real();
        entries[(2 * n + 1) * row + j] = value.imag();
    };
    const auto add_slope = [&](int p, int which, Complex turn) {
        add_times(slope, d_slopes[p * slopes + which], amplitude(p, k) * d_factors[p] * turn);
    };
    constexpr Complex j_unit(0, 1);
    for (int j = 0; j < unknowns(); ++j) {
        const Kind kind = d_parameters[j].kind;
        const int index = d_parameters[j].index;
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
        put(unknowns(), n, d_residuals[k].at(n));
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

void Fit::add_priors() {
    const int last = unknowns();
    for (int j = 0; j < last; ++j) {
        const Parameter& parameter = d_parameters[j];
        const double excess = parameter.mean ? *parameter.value - *parameter.mean : 0;
        d_system[packed(j, j)] += parameter.precision;
        d_system[packed(last, j)] -= parameter.precision * excess;
        d_system[packed(last, last)] += parameter.precision * square(excess);
    }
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
        row[i] = max(pivot, i < unknowns() ? d_parameters[i].precision : Levels(0));
        if (i < unknowns()) {
            d_inverse_pivots[i] = 1 / row[i];
            determinant.add(row[i] / d_parameters[i].precision);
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

void Fit::refine(Hypothesis& hypothesis, const SignalSpace& space, int steps, double enough) {
    list_parameters(hypothesis);
    const int corner = packed(unknowns(), unknowns());
    const int outside = 2 * count(d_subspace.rows()) - hypothesis.columns();
    const Levels penalties = d_penalties + space.artefact_penalty;
    double stride = 1;
    Levels gains;
    for (int step = 0; step < steps; ++step) {
        evaluate(hypothesis, space, true);
        std::fill_n(d_system.begin(), corner + 1, Levels());
        LevelLogSum variances;
        for (int k = 0; k < space.size(); ++k) {
            const Levels spread = variance(hypothesis, space, k);
            variances.add(spread * (2 * pi));
            differentiate(hypothesis, k);
            add_curvature(1 / spread);
        }
        add_priors();
        add_cancellation(hypothesis, space);
        const Levels before = d_system[corner];
        const Levels determinant = eliminate();
        hypothesis.costs = (d_system[corner] + determinant + variances.total() * outside) * 0.5 + penalties;
        hypothesis.level = hypothesis.costs.least();
        gains = (before - d_system[corner]) * 0.5;
        take_step(hypothesis.level, stride);
        if (gains[hypothesis.level] < enough || work > prior::search_budget) {
            break;
        }
    }
    if (steps == prior::most_steps && gains[hypothesis.level] > enough) {
        hypothesis.costs += gains; // what the steps have not reached is not earned
    }
    conclude(hypothesis, space);
}

void Fit::take_step(int level, double& stride) {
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
        parameter.last_step = std::isfinite(parameter.step) ? parameter.step * stride / longest : 0;
        double& value = *parameter.value += parameter.last_step;
        if (parameter.kind == Kind::gain_phase) {
            value = std::remainder(value, 2 * pi);
        } else if (parameter.kind == Kind::height) {
            value = std::min(value, 1.0);
        }
    }
}

Precise Fit::covariance(const SignalSpace& space, int a, int b) const {
    Precise total = 0;
    for (int k = 0; k < space.size(); ++k) {
        total += Precise(amplitude(a, k) * std::conj(amplitude(b, k))) * space.powers[k];
    }
    return total;
}

} // namespace gr::sbldoa::SBLDOA_BUILD
