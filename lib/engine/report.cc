// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

#include "report.h"

#include <stdexcept>

namespace gr::sbldoa::SBLDOA_BUILD {

void Report::write(Estimate& estimate) {
    estimate.emitters.clear();
    estimate.reflections.clear();
    estimate.coupling.clear();
    estimate.kappa = estimate.array_error = 0;
    write_channels(estimate);
    if (d_solved.is_empty()) {
        return;
    }
    const Hypothesis& best = d_solved.search.best();
    const Targets& targets = d_solved.search.targets();
    Paths& paths = d_solved.paths;
    paths.measure(best, targets, true);
    paths.classify(best, targets, d_solved.samples());
    const auto& entries = paths.entries();
    std::array<int, max_paths> listed{};
    for (int i = 0; i < count(entries); ++i) {
        const bool wanted =
            d_settings.sources >= 0 ? count(estimate.emitters) < d_settings.sources : entries[i].parent < 0;
        listed[i] = wanted && !entries[i].image ? count(estimate.emitters) : -1;
        if (listed[i] >= 0) {
            estimate.emitters.push_back(describe(entries[i]));
        }
        if (const int parent = entries[i].parent; parent >= 0 && listed[parent] >= 0) {
            estimate.reflections.push_back({d_solved.response.degrees(best.paths[entries[i].path].place),
                                            decibels(entries[i].power), std::arg(entries[i].relation) / degree,
                                            static_cast<double>(listed[parent])});
        }
    }
    while (count(estimate.emitters) < d_settings.sources) { // a path that does not show most likely hides in another
        estimate.emitters.push_back(guess(entries.empty() ? d_solved.response.degrees(0) : estimate.emitters[0].angle));
    }
    if (entries.empty()) {
        estimate.array_error = hides_a_signal() ? 1 : 0;
        return;
    }
    estimate.array_error = paths.array_error(best, targets);
    if (d_solved.response.has_kappa()) {
        estimate.kappa = best.wiring.coupling.empty() ? 0 : best.wiring.coupling[0];
    } else {
        estimate.coupling = best.wiring.coupling;
    }
}

void Report::write_channels(Estimate& estimate) const {
    for (auto* channels : {&estimate.dead_channels, &estimate.inverted_channels, &estimate.unsynchronised_channels}) {
        channels->clear();
    }
    estimate.outlier_fraction = 0;
    estimate.noise_db = estimate.dc_offset_db = no_power_db;
    const Subspace& subspace = d_solved.subspace;
    const int elements = d_solved.response.elements();
    if (d_solved.samples() != nullptr) {
        if (d_solved.frame.samples().present == 0) {
            return;
        }
        double offset = 0;
        for (const Precise& each : d_solved.frame.offset()) {
            offset += std::norm(each) / elements;
        }
        estimate.dc_offset_db = decibels(d_solved.frame.has_offset() ? offset : 0);
    }
    const Hypothesis& best = d_solved.search.best();
    const bool judged = !d_solved.is_empty() && !best.paths.empty();
    for (int n = 0; n < elements && !subspace.rows().empty(); ++n) {
        const float whitening = floats(subspace.whitening().data())[n];
        const int polarity = judged && d_solved.search.posterior().is_faulty(n) ? int{best.wiring.polarity[n]} : 1;
        if (whitening == 0) {
            estimate.dead_channels.push_back(n);
        } else if (polarity == 0) { // one that hears the signal at another time has it as noise of its own
            (subspace.is_loud(n) ? estimate.unsynchronised_channels : estimate.dead_channels).push_back(n);
        } else if (polarity < 0) {
            estimate.inverted_channels.push_back(n);
        }
    }
    if (!d_solved.is_empty()) {
        estimate.noise_db = decibels(d_solved.was_cleaned() ? d_solved.sweep.noise_floor() : subspace.noise());
        estimate.outlier_fraction = d_solved.was_cleaned() ? d_solved.sweep.outlier_fraction() : 0;
    }
}

//! Whether a waveform that no path explains, or one channel's own, stands far above the noise.
bool Report::hides_a_signal() const {
    const Subspace& subspace = d_solved.subspace;
    const double strong = square(prior::uneven_noise_reach);
    const auto is_loud = [&](int n) { return square(floats(subspace.whitening().data())[n]) * strong < 1; };
    return (subspace.rank() > 0 && subspace.power(0) > subspace.noise()) ||
           std::any_of(subspace.rows().begin(), subspace.rows().end(), is_loud);
}

Estimate::Emitter Report::describe(const Paths::Entry& entry) const {
    const Response& response = d_solved.response;
    const Hypothesis& best = d_solved.search.best();
    const Posterior& posterior = d_solved.search.posterior();
    const Path& path = best.paths[entry.path];
    // The noise is estimated from the same few snapshots.
    const Subspace& subspace = d_solved.subspace;
    double place_std = posterior.place_std(best, entry.path) * (1 + 1 / subspace.snapshots());
    if (best.rank >= prior::crowd && subspace.rank() == count(subspace.rows()) - 1 && !subspace.is_crowded()) {
        const auto& entries = d_solved.paths.entries();
        const double correlation =
            std::max(entry.correlation - (best.within_chance ? best.rank : 1) * prior::usual_correlation, 0.0);
        const double weakness = entries.back().power / (entry.power + tiny);
        place_std = std::max(place_std, prior::crowd_pull * response.beamwidth() * std::sqrt(correlation * weakness));
    }
    const double angle_std = std::hypot(response.degrees_std(path.place, place_std), d_settings.antennas.bearing_error);
    return {response.degrees(path.place),
            posterior.exists(entry.path) ? angle_std : std::max(angle_std, response.ignorance()),
            decibels(entry.power),
            std::min(std::sqrt(std::norm(entry.pseudo_power)) / (entry.power + tiny), 1.0),
            std::arg(entry.pseudo_power) / (2 * degree),
            path.height > 0 ? std::acos(1 - path.height) / degree : 0};
}

Estimate::Emitter Report::guess(double bearing) const {
    return {bearing, d_solved.response.ignorance(), no_power_db, 0, 0, 0};
}

double Report::decibels(double power) const {
    const double unit_db = 20 * std::log10(2.0) * d_solved.exponent();
    return power > 0 ? std::max(10 * std::log10(power) + unit_db, no_power_db) : no_power_db;
}

//! For each bearing, the entry of a path of its own within half a beamwidth, or -1. The closest pairs go first.
std::vector<int> Report::match(const std::vector<double>& bearings) const {
    const Response& response = d_solved.response;
    const auto& entries = d_solved.paths.entries();
    std::vector<std::tuple<double, int, int>> pairs;
    for (int i = 0; i < count(bearings); ++i) {
        for (int e = 0; e < count(entries); ++e) {
            const double place =
                response.place_of(response.degrees(d_solved.search.best().paths[entries[e].path].place));
            pairs.emplace_back(std::abs(response.gap(place, response.place_of(bearings[i]))), i, e);
        }
    }
    std::sort(pairs.begin(), pairs.end());
    std::vector<int> matched(bearings.size(), -1);
    for (const auto& [gap, i, e] : pairs) {
        if (gap < response.beamwidth() / 2 && matched[i] < 0 && std::count(matched.begin(), matched.end(), e) == 0) {
            matched[i] = e;
        }
    }
    return matched;
}

//! The factor by which the posterior mean shrinks each column's waveform.
std::vector<double> Report::reliances(const Mixing& mixing) const {
    const int columns = mixing.columns.size();
    std::vector<double> precision(triangle(columns));
    for (int i = 0; i < columns; ++i) {
        for (int j = 0; j <= i; ++j) {
            precision[packed(i, j)] =
                2 * dot(mixing.columns[i], mixing.columns[j]) / d_solved.sweep.noise() + (i == j ? 1 : 0);
        }
    }
    invert(precision.data(), columns, [](int /*column*/, double pivot) { return std::max(pivot, 1.0); });
    std::vector<double> shares(columns);
    for (int m = 0; m < columns; ++m) {
        shares[m] = std::max(1 - precision[packed(m, m)], prior::resolution);
    }
    return shares;
}

void Report::separate(const std::vector<double>& bearings, Separation& separation) {
    Response& response = d_solved.response;
    const int elements = response.elements();
    const int length = d_solved.frame.length();
    if (d_solved.frame.samples().blocks < vectors_for(length)) {
        throw std::invalid_argument("the frame is too long to separate in one piece");
    }
    separation.waveforms.assign(bearings.size() * length, 0);
    separation.responses.assign(bearings.size() * elements, 0);
    write(separation.estimate);
    auto& emitters = separation.estimate.emitters;
    emitters.clear();
    separation.estimate.reflections.clear();
    if (d_solved.is_empty()) {
        std::transform(bearings.begin(), bearings.end(), std::back_inserter(emitters),
                       [&](double it) { return guess(it); });
        return;
    }
    const Hypothesis& best = d_solved.search.best();
    const Subspace& subspace = d_solved.subspace;
    Paths& paths = d_solved.paths;
    const std::vector<int> matched = match(bearings);
    for (int e = 0; e < count(paths.entries()); ++e) {
        if (paths.entries()[e].parent >= 0 && std::count(matched.begin(), matched.end(), e) == 0) {
            paths.merge(paths.entries()[e]);
        }
    }
    const bool real_valued = subspace.is_crowded();
    paths.mix(best, real_valued, d_mixing);
    const auto width = [&](int path) { return real_valued ? best.paths[path].width() : 2; };

    struct Beam {
        int column, width;
        Precise scale;
    };
    std::vector<Beam> beams;
    for (int i = 0; i < count(bearings); ++i) {
        if (matched[i] >= 0) {
            const auto& entry = paths.entries()[matched[i]];
            int column = 0;
            for (int p = 0; p < entry.path; ++p) {
                column += width(p);
            }
            beams.push_back(
                {column, width(entry.path), paths.to_origin(entry.path) / std::sqrt(1.0 * width(entry.path))});
            emitters.push_back(describe(entry));
            continue;
        }
        const int column = d_mixing.columns.size();
        const Direction direction{response.place_of(bearings[i])};
        const auto size = static_cast<float>(std::sqrt(subspace.noise() / elements));
        emitters.push_back(guess(bearings[i]));
        beams.push_back(
            {column, column < max_columns - 1 ? 2 : 0, std::conj(response.at_centre(direction)) * double{size}});
        if (beams.back().width > 0) {
            d_mixing.columns.reshape(column + 2, response.vectors());
            const Column wave = d_mixing.columns[column];
            response.wire(best.wiring, subspace.whitening());
            response.steer(direction, wave);
            response.receive(wave);
            assign_times(wave, wave, size);
            assign_times(d_mixing.columns[column + 1], wave, {0, 1});
        }
    }

    Sweep& sweep = d_solved.sweep;
    const bool cleaned = d_solved.was_cleaned();
    const double noise = cleaned ? sweep.noise() : subspace.noise();
    const double tail = cleaned ? sweep.tail() : prior::lightest_tail;
    sweep.set_noise(noise, tail);
    const std::vector<double> shares = reliances(d_mixing);
    sweep.begin(1);
    sweep.run(d_mixing, cleaned ? 4 : 2);
    sweep.set_noise(noise, tail);
    for (int i = 0; i < count(beams); ++i) {
        const auto [column, parts, to_origin] = beams[i];
        const Precise scale = parts == 0 ? 0 : to_origin * std::ldexp(1 / shares[column], d_solved.exponent());
        for (int b = 0; b < vectors_for(length) && parts > 0; ++b) {
            const Phasors values{sweep.waveform(b, column), parts > 1 ? sweep.waveform(b, column + 1) : Lanes{}};
            for (int l = 0; l < std::min(lane_count, length - b * lane_count); ++l) {
                separation.waveforms[std::size_t(i) * length + std::size_t(b) * lane_count + l] =
                    Precise(values.re[l], values.im[l]) * scale;
            }
        }
        for (const int n : subspace.rows()) {
            const double whitening = floats(subspace.whitening().data())[n];
            separation.responses[i * elements + n] =
                parts == 0 ? 0 : Precise(d_mixing.columns[column].at(n)) / (to_origin * whitening);
        }
    }
}

} // namespace gr::sbldoa::SBLDOA_BUILD
