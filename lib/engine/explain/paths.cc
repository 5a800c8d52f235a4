// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

#include "paths.h"

#include <tuple>

namespace gr::sbldoa::SBLDOA_BUILD {

void Paths::measure(const Hypothesis& hypothesis, const SignalSpace& space, bool strays) {
    const int paths = count(hypothesis.paths);
    d_fit.evaluate(hypothesis, space);
    d_responses.reshape(paths, d_response.vectors());
    for (int a = 0; a < paths; ++a) {
        assign(d_responses[a], d_fit.column(a));
        for (int b = 0; b < paths; ++b) {
            covariance(a, b) = d_fit.covariance(space, a, b);
        }
    }
    for (int k = 0; k < space.size() && strays; ++k) {
        const auto share =
            static_cast<float>(1 - space.sampling[k] / d_fit.variance(hypothesis, space, k)[hypothesis.level]);
        for (int p = 0; p < paths; ++p) {
            const Complex overlap = inner(space.vectors[k], d_fit.column(p));
            add_times(d_responses[p], d_fit.residuals()[k], share * (space.real ? overlap.real() : overlap));
        }
    }
}

Precise Paths::pseudo_covariance(const SignalSpace& space, int a, int b) const {
    if (!space.real) {
        return d_subspace.pseudo_covariance(d_fit.dual(a), d_fit.dual(b));
    }
    Precise total = 0;
    for (int k = 0; k < space.size(); ++k) {
        total += Precise(d_fit.amplitude(a, k) * d_fit.amplitude(b, k)) * space.powers[k];
    }
    return total;
}

//! Moves the part of one path's waveform that copies another's into that one's response.
void Paths::fold(int from, int into) {
    const Precise share = covariance(from, into) / (power(into) + tiny);
    add_times(d_responses[into], d_responses[from], Complex(share));
    const double left = std::max(power(from) - std::norm(share) * power(into), 0.0);
    for (int other = 0; other < d_responses.size(); ++other) {
        covariance(from, other) -= share * covariance(into, other);
        covariance(other, from) = std::conj(covariance(from, other));
    }
    covariance(from, from) = left;
}

void Paths::classify(const Hypothesis& hypothesis, const SignalSpace& space, const Snapshots* samples) {
    const int paths = count(hypothesis.paths);
    d_entries.assign(paths, {});
    double least_loss = 1 / tiny;
    for (int p = 0; p < paths; ++p) {
        d_to_origin[p] = Precise(d_fit.factor(p)) * std::conj(d_response.at_centre(hypothesis.paths[p]));
        d_entries[p].path = p;
        d_entries[p].power = power(p) * std::norm(d_to_origin[p]);
        d_entries[p].pseudo_power = pseudo_covariance(space, p, p) * square(d_to_origin[p]);
        for (int other = 0; other < paths; ++other) {
            d_entries[p].correlation +=
                other == p ? 0 : std::norm(covariance(p, other)) / (power(p) * power(other) + tiny);
        }
        least_loss = std::min(least_loss, std::norm(d_to_origin[p]));
    }
    const auto strength = [&](const Entry& it) {
        return std::min(it.power, power(it.path) * least_loss * prior::most_loss);
    };
    const auto stronger = [&](const Entry& a, const Entry& b) { return strength(a) > strength(b); };
    std::sort(d_entries.begin(), d_entries.end(), stronger);
    const bool lags = samples != nullptr && hypothesis.rank > 1 && samples->present >= prior::short_frame &&
                      !d_subspace.is_augmented();
    if (lags) {
        d_directions.reshape(paths, d_response.vectors());
        for (int p = 0; p < paths; ++p) {
            d_directions[p].fill([&](int v) { return d_fit.dual(p)[v] * d_subspace.whitening()[v]; });
        }
        d_beams.form(*samples, d_directions);
    }
    if (paths > 1 && d_subspace.has_copies()) {
        find_copies(hypothesis);
    }
    for (int i = 1; i < paths; ++i) {
        if (d_entries[i].parent < 0) {
            find_parent(i, hypothesis, space, lags);
        }
    }
}

//! Finds the paths that carry a stronger one's waveform within each tile, though not throughout. There are at most as
//! many as eigenvalues that are copies, and the clearest go first.
void Paths::find_copies(const Hypothesis& hypothesis) {
    const int paths = count(d_entries);
    d_directions.reshape(paths, d_response.vectors());
    for (int i = 0; i < paths; ++i) {
        assign(d_directions[i], d_fit.dual(d_entries[i].path));
    }
    d_tiles.form(d_directions, d_subspace.whitening());
    const auto gap = [&](int from, int to) {
        return d_response.gap(hypothesis.paths[d_entries[from].path].place, hypothesis.paths[d_entries[to].path].place);
    };
    const auto is_near = [&](int a, int b) { return std::abs(gap(a, b)) < d_response.beamwidth(); };
    std::vector<std::tuple<double, int, int>> pairs;
    for (int i = 1; i < paths; ++i) {
        for (int stronger = 0; stronger < i; ++stronger) {
            const double coherence = d_tiles.coherence(stronger, i);
            if (coherence > (is_near(stronger, i) ? prior::moving_coherence : prior::fading_coherence)) {
                pairs.emplace_back(coherence, stronger, i);
            }
        }
    }
    std::sort(pairs.rbegin(), pairs.rend());
    const auto root = [&](int i) { return d_entries[i].parent < 0 ? i : d_entries[i].parent; };
    int spare = paths - d_subspace.waveforms_in(hypothesis.rank);
    for (const auto& [coherence, a, b] : pairs) {
        const auto [first, second] = std::minmax({root(a), root(b)});
        if (first != second && spare-- > 0) {
            for (int i = paths - 1; i >= second; --i) {
                d_entries[i].parent = root(i) == second ? first : d_entries[i].parent;
            }
            const bool is_steady =
                coherence > prior::nearly_all && std::abs(gap(a, b)) > prior::lobe_width * d_response.beamwidth();
            d_entries[second].is_spread = is_near(a, b) && !is_steady;
        }
    }
    for (int i = 1; i < paths; ++i) {
        Entry& entry = d_entries[i];
        if (entry.is_spread) {
            join(entry, d_entries[entry.parent], gap(entry.parent, i));
        } else if (entry.parent >= 0) {
            entry.relation = relation(entry.path, d_entries[entry.parent].path);
        }
    }
}

//! A path that moves is fitted as two or more, whose waveforms add up to its own. Gives that sum to one of them.
void Paths::join(const Entry& from, Entry& into, double gap) {
    add_scaled(d_responses[from.path], d_responses[into.path], -1);
    for (int other = 0; other < d_responses.size(); ++other) {
        covariance(into.path, other) += covariance(from.path, other);
    }
    for (int other = 0; other < d_responses.size(); ++other) {
        covariance(other, into.path) += covariance(other, from.path);
    }
    const double way = gap - into.shift;
    const double centroid = way * covariance(from.path, into.path).real() / (power(into.path) + tiny);
    into.shift +=
        std::clamp(centroid, -d_response.beamwidth() / 2, d_response.beamwidth() / 2); // it holds to first order
    fold(from.path, into.path);
    into.spread += square(way) * power(from.path) / (power(into.path) + tiny);
    into.power = power(into.path) * std::norm(d_to_origin[into.path]);
}

void Paths::find_parent(int index, const Hypothesis& hypothesis, const SignalSpace& space, bool lags) {
    Entry& entry = d_entries[index];
    const int own = entry.path;
    // Independent waveforms of a few symbols can be much alike by chance.
    double best = std::min(prior::copy_likeness + prior::chance / d_subspace.snapshots(), prior::nearly_all);
    const double leak = square(hypothesis.imperfection()) * dot(d_fit.dual(own), d_fit.dual(own));
    for (int i = 0; i < index; ++i) {
        const int other = d_entries[i].path;
        if (d_entries[i].parent >= 0 || d_entries[i].image) {
            continue;
        }
        const double copied = std::norm(covariance(own, other)) / (power(other) + tiny);
        // The array's errors leak a strong waveform into a far weaker one, which has its own eigenvalue all the same.
        if (count(hypothesis.paths) <= hypothesis.rank && copied < square(prior::chance) * leak * power(other) &&
            power(own) < prior::leaked_share * power(other) && copied * d_subspace.snapshots() > power(own)) {
            fold(own, other);
            entry.power = power(own) * std::norm(d_to_origin[own]);
        }
        const double product = power(own) * power(other) + tiny;
        // Two waveforms in one beam look alike if their places are only a little off.
        const bool apart =
            2 * std::norm(inner(d_fit.column(own), d_fit.column(other))) < square(count(d_subspace.rows()));
        const bool measurable = apart || count(hypothesis.paths) > hypothesis.rank;
        const double likeness = std::max(measurable ? std::norm(covariance(own, other)) / product : 0,
                                         lags ? d_beams.lagged_likeness(own, other, product) : 0);
        if (likeness > best) {
            best = likeness;
            entry.parent = i;
            entry.relation = relation(own, other);
        } else if (power(own) < prior::image_share * power(other)) {
            entry.image = entry.image || std::norm(pseudo_covariance(space, own, other)) > best * product;
        }
    }
}

double Paths::array_error(const Hypothesis& hypothesis, const SignalSpace& space) {
    if (!hypothesis.array.log_gains.empty()) {
        d_plain = hypothesis;
        d_plain.array.log_gains.clear();
        d_fit.evaluate(d_plain, space);
    }
    const int rows = count(d_subspace.rows());
    const int paths = count(hypothesis.paths);
    const double outside = 2 * rows - hypothesis.columns() - 1.0 * paths / space.size();
    double misfit = 0;
    double signal = tiny;
    for (int k = 0; k < space.size(); ++k) {
        const double weight = space.powers[k] / (square(hypothesis.imperfection()) / rows + space.sampling[k]);
        const double left = dot(d_fit.residuals()[k], d_fit.residuals()[k]);
        misfit += weight * (left - outside * (space.sampling[k] + space.scatter / space.powers[k] / 2));
        signal += weight * std::max(1 - left, 0.1) * std::max(outside, 1.0) / (2 * rows);
    }
    // A measured array has said how far its responses stray, and that is part of its model.
    const double expected = 2 * square(d_response.stray(hypothesis.paths[0].place));
    return std::min(std::sqrt(std::max(misfit / signal - expected, 0.0)), 2 * hypothesis.imperfection());
}

//! The rms of a path's waveform. One that has hardly any keeps enough to grow again.
double Paths::deviation(int path) const {
    return std::sqrt(std::max(power(path), d_subspace.noise() / count(d_subspace.rows())));
}

void Paths::mix(const Hypothesis& hypothesis, bool real_valued, Mixing& to) const {
    to.whitening = d_subspace.whitening();
    to.columns.clear();
    for (int p = 0; p < count(hypothesis.paths); ++p) {
        const int width = real_valued ? hypothesis.paths[p].width() : 2;
        to.columns.append(d_responses[p], deviation(p) / std::sqrt(width), width);
    }
}

void Paths::add_spread(const Hypothesis& hypothesis, Mixing& to) {
    const double least = prior::self_sustaining * d_subspace.noise() / std::sqrt(d_subspace.snapshots());
    if (hypothesis.rank >= d_subspace.rank() || d_subspace.is_augmented()) {
        return;
    }
    d_directions.reshape(3 + count(hypothesis.array.coupling), d_response.vectors());
    for (const Path& path : hypothesis.paths) {
        d_response.differentiate(path, d_directions, 0);
        const double power = d_subspace.power_outside(hypothesis.rank, d_directions[1]);
        if (power > least && to.columns.size() + 2 <= std::min(count(d_subspace.rows()), max_columns)) {
            to.columns.append(d_directions[1], std::sqrt(power / 2));
        }
    }
}

} // namespace gr::sbldoa::SBLDOA_BUILD
