// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// Separates the waveforms of a frame that has been solved.

#include "assembly.h"

#include <stdexcept>

namespace gr::sbldoa::SBLDOA_BUILD {
namespace {

//! The factor by which the posterior mean shrinks each column's waveform.
std::vector<double> reliances(const Mixing& mixing, double noise) {
    const int columns = mixing.columns.size();
    std::vector<double> precision(triangle(columns));
    for (int i = 0; i < columns; ++i) {
        for (int j = 0; j <= i; ++j) {
            precision[packed(i, j)] = 2 * dot(mixing.columns[i], mixing.columns[j]) / noise + (i == j ? 1 : 0);
        }
    }
    invert(precision.data(), columns, [](int /*column*/, double pivot) { return std::max(pivot, 1.0); });
    std::vector<double> shares(columns);
    for (int m = 0; m < columns; ++m) {
        shares[m] = std::max(1 - precision[packed(m, m)], prior::resolution);
    }
    return shares;
}

} // namespace

//! For each bearing, the entry of a path of its own within half a beamwidth, or -1. The closest pairs go first.
std::vector<int> Assembly::match(const std::vector<double>& bearings) const {
    const auto& entries = d_paths.entries();
    std::vector<std::tuple<double, int, int>> pairs;
    for (int i = 0; i < count(bearings); ++i) {
        for (int e = 0; e < count(entries); ++e) {
            const double place = d_response.place_of(d_response.degrees(d_search.best().paths[entries[e].path].place));
            pairs.emplace_back(std::abs(d_response.gap(place, d_response.place_of(bearings[i]))), i, e);
        }
    }
    std::sort(pairs.begin(), pairs.end());
    std::vector<int> matched(bearings.size(), -1);
    for (const auto& [gap, i, e] : pairs) {
        if (gap < d_response.beamwidth() / 2 && matched[i] < 0 && std::count(matched.begin(), matched.end(), e) == 0) {
            matched[i] = e;
        }
    }
    return matched;
}

Separation Assembly::separate(const std::vector<double>& bearings) {
    const int elements = d_response.elements();
    const int length = d_frame.length();
    if (d_frame.samples().blocks < vectors_for(length)) {
        throw std::invalid_argument("the frame is too long to separate in one piece");
    }
    Separation separation{
        {}, std::vector<Precise>(bearings.size() * length), std::vector<Precise>(bearings.size() * elements)};
    report(separation.estimate);
    auto& emitters = separation.estimate.emitters;
    emitters.clear();
    separation.estimate.reflections.clear();
    if (d_alternation.is_empty()) {
        std::transform(bearings.begin(), bearings.end(), std::back_inserter(emitters),
                       [&](double it) { return guess(it); });
        return separation;
    }
    const Hypothesis& best = d_search.best();
    const std::vector<int> matched = match(bearings);
    for (int e = 0; e < count(d_paths.entries()); ++e) {
        if (d_paths.entries()[e].parent >= 0 && std::count(matched.begin(), matched.end(), e) == 0) {
            d_paths.merge(d_paths.entries()[e]);
        }
    }
    const bool real_valued = d_subspace.is_augmented();
    d_paths.mix(best, real_valued, d_mixing);
    const auto width = [&](int path) { return real_valued ? best.paths[path].width() : 2; };

    std::vector<Beam> beams;
    Columns wave;
    wave.zero(1, d_response.vectors());
    for (int i = 0; i < count(bearings); ++i) {
        if (matched[i] >= 0) {
            const auto& entry = d_paths.entries()[matched[i]];
            int column = 0;
            for (int p = 0; p < entry.path; ++p) {
                column += width(p);
            }
            beams.push_back(
                {column, width(entry.path), d_paths.to_origin(entry.path) / std::sqrt(1.0 * width(entry.path))});
            emitters.push_back(describe(entry));
            continue;
        }
        const int column = d_mixing.columns.size();
        const Direction direction{d_response.place_of(bearings[i])};
        const double size = std::sqrt(d_subspace.noise() / elements);
        emitters.push_back(guess(bearings[i]));
        beams.push_back({column, column < max_columns - 1 ? 2 : 0, std::conj(d_response.at_centre(direction)) * size});
        if (beams.back().width > 0) {
            d_response.set_state(best.array, d_subspace.whitening());
            d_response.steer(direction, wave[0]);
            d_response.receive(wave[0]);
            d_mixing.columns.append(wave[0], size);
        }
    }
    sweep_along(beams, separation);
    return separation;
}

void Assembly::sweep_along(const std::vector<Beam>& beams, Separation& separation) {
    const int elements = d_response.elements();
    const int length = d_frame.length();
    const bool cleaned = d_alternation.is_impulsive();
    d_sweep.set_noise(d_alternation.noise().first, d_alternation.noise().second);
    const std::vector<double> shares = reliances(d_mixing, d_sweep.noise());
    d_sweep.begin();
    d_sweep.run(d_mixing, cleaned ? prior::first_rounds + 1 : prior::later_rounds);
    for (int i = 0; i < count(beams); ++i) {
        const auto [column, parts, to_origin] = beams[i];
        const Precise scale = parts == 0 ? 0 : to_origin * std::ldexp(1 / shares[column], d_alternation.exponent());
        for (int b = 0; b < vectors_for(length) && parts > 0; ++b) {
            const Phasors values{d_sweep.waveform(b, column), parts > 1 ? d_sweep.waveform(b, column + 1) : Lanes{}};
            for (int l = 0; l < std::min(lane_count, length - b * lane_count); ++l) {
                separation.waveforms[std::size_t(i) * length + std::size_t(b) * lane_count + l] =
                    Precise(values.re[l], values.im[l]) * scale;
            }
        }
        for (const int n : d_subspace.rows()) {
            const double whitening = d_subspace.scale(n);
            separation.responses[i * elements + n] =
                parts == 0 ? 0 : Precise(d_mixing.columns[column].at(n)) / (to_origin * whitening);
        }
    }
}

} // namespace gr::sbldoa::SBLDOA_BUILD
