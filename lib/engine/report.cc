// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// Turns the answer into an estimate in the caller's units.

#include "assembly.h"

namespace gr::sbldoa::SBLDOA_BUILD {

void Assembly::report(Estimate& estimate) {
    estimate.emitters.clear();
    estimate.reflections.clear();
    estimate.coupling.clear();
    estimate.kappa = estimate.array_error = 0;
    report_channels(estimate);
    if (d_alternation.is_empty()) {
        return;
    }
    const Hypothesis& best = d_search.best();
    const SignalSpace& space = d_search.space();
    d_paths.measure(best, space, true);
    d_paths.classify(best, space, d_alternation.samples());
    const auto& entries = d_paths.entries();
    std::array<int, max_paths> listed{};
    for (int i = 0; i < count(entries); ++i) {
        const bool wanted =
            d_settings.sources >= 0 ? count(estimate.emitters) < d_settings.sources : entries[i].parent < 0;
        if (entries[i].is_spread) {
            continue;
        }
        listed[i] = wanted && !entries[i].image ? count(estimate.emitters) : -1;
        if (listed[i] >= 0) {
            estimate.emitters.push_back(describe(entries[i]));
        }
        if (const int parent = entries[i].parent; parent >= 0 && listed[parent] >= 0) {
            estimate.reflections.push_back({d_response.degrees(best.paths[entries[i].path].place),
                                            decibels(entries[i].power), std::arg(entries[i].relation) / degree,
                                            static_cast<double>(listed[parent])});
        }
    }
    while (count(estimate.emitters) < d_settings.sources) { // a path that does not show most likely hides in another
        estimate.emitters.push_back(guess(entries.empty() ? d_response.degrees(0) : estimate.emitters[0].angle));
    }
    if (entries.empty()) {
        estimate.array_error = d_subspace.stands_above_noise() ? 1 : 0;
        return;
    }
    estimate.array_error = d_paths.array_error(best, space);
    const int named =
        count(estimate.dead_channels) + count(estimate.inverted_channels) + count(estimate.unsynchronised_channels);
    if (best.faults() > named) { // a fault that cannot be placed is still no part of the model
        estimate.array_error = std::max(estimate.array_error, std::sqrt(2.0 / d_response.elements()));
    }
    if (d_response.has_kappa()) {
        estimate.kappa = best.array.coupling.empty() ? 0 : best.array.coupling[0];
    } else {
        estimate.coupling = best.array.coupling;
    }
}

void Assembly::report_channels(Estimate& estimate) const {
    for (auto* channels : {&estimate.dead_channels, &estimate.inverted_channels, &estimate.unsynchronised_channels}) {
        channels->clear();
    }
    estimate.outlier_fraction = estimate.clipped_fraction = 0;
    estimate.noise_db = estimate.dc_offset_db = no_power_db;
    const int elements = d_response.elements();
    if (d_alternation.samples() != nullptr) {
        if (d_frame.samples().present == 0) {
            return;
        }
        estimate.dc_offset_db = decibels(d_alternation.offset_power() / elements);
    }
    const Hypothesis& best = d_search.best();
    const bool judged = !d_alternation.is_empty() && !best.paths.empty();
    for (int n = 0; n < elements && !d_subspace.rows().empty(); ++n) {
        const float whitening = d_subspace.scale(n);
        const int polarity = judged && d_search.posterior().is_faulty(n) ? int{best.array.polarity[n]} : 1;
        if (whitening == 0) {
            estimate.dead_channels.push_back(n);
        } else if (polarity == 0) { // one that hears the signal at another time has it as noise of its own
            (d_subspace.is_loud(n) ? estimate.unsynchronised_channels : estimate.dead_channels).push_back(n);
        } else if (polarity < 0) {
            estimate.inverted_channels.push_back(n);
        }
    }
    if (!d_alternation.is_empty()) {
        estimate.noise_db = decibels(d_alternation.noise_floor());
        estimate.outlier_fraction = d_alternation.outlier_fraction();
        // Keyed signals with no noise at all stand at their extremes too.
        if (d_alternation.samples() != nullptr &&
            d_subspace.noise() > prior::sample_size * prior::resolution * d_subspace.value(0)) {
            estimate.clipped_fraction = d_frame.clipped_share();
        }
    }
}

Estimate::Emitter Assembly::describe(const Paths::Entry& entry) const {
    const Hypothesis& best = d_search.best();
    const Posterior& posterior = d_search.posterior();
    const Path& path = best.paths[entry.path];
    // The noise is estimated from the same few snapshots.
    double place_std = posterior.place_std(best, entry.path) * (1 + 1 / d_subspace.snapshots());
    if (best.rank >= prior::saturating_rank && d_subspace.rank() == count(d_subspace.rows()) - 1 &&
        !d_subspace.is_augmented()) {
        const auto& entries = d_paths.entries();
        const double correlation =
            std::max(entry.correlation - (best.within_chance ? best.rank : 1) * prior::usual_correlation, 0.0);
        const double weakness = entries.back().power / (entry.power + tiny);
        place_std =
            std::max(place_std, prior::saturation_bias * d_response.beamwidth() * std::sqrt(correlation * weakness));
    }
    const double place = path.place + entry.shift;
    place_std = std::sqrt(square(place_std) + entry.spread);
    const double ordinary_std = std::max(place_std, std::sqrt(path.variance[prior::ordinary_level]));
    const double angle_std =
        std::hypot(std::max(d_response.degrees_std(place, place_std), d_response.other_end_std(place, ordinary_std)),
                   d_settings.antennas.bearing_error);
    return {d_response.degrees(place),
            posterior.exists(entry.path) ? angle_std : std::max(angle_std, d_response.ignorance()),
            decibels(entry.power),
            std::min(std::sqrt(std::norm(entry.pseudo_power)) / (entry.power + tiny), 1.0),
            std::arg(entry.pseudo_power) / (2 * degree),
            path.height > 0 ? std::acos(1 - path.height) / degree : 0};
}

Estimate::Emitter Assembly::guess(double bearing) const {
    return {bearing, d_response.ignorance(), no_power_db, 0, 0, 0};
}

double Assembly::decibels(double power) const {
    const double unit_db = 20 * std::log10(2.0) * d_alternation.exponent();
    return power > 0 ? std::max(10 * std::log10(power) + unit_db, no_power_db) : no_power_db;
}

} // namespace gr::sbldoa::SBLDOA_BUILD
