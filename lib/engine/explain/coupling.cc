// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

#include "coupling.h"

namespace gr::sbldoa::SBLDOA_BUILD {

void CouplingBelief::recall(const ArrayMemory* memory) {
    int starts = 0;
    const auto start_from = [&](int size, Precise first) {
        reserve(d_starts, ++starts);
        d_starts[starts - 1].assign(size, 0);
        std::fill_n(d_starts[starts - 1].begin(), std::min(size, 1), first);
    };
    if (const int taps = d_response.taps(); taps > 0) {
        d_variance = square(prior::tap_spread);
        for (const Precise turn : {Precise(0), Precise(1), Precise(-1), Precise(0, 1), Precise(0, -1)}) {
            start_from(taps, turn * prior::tap_spread);
        }
    } else if (!d_response.has_kappa()) {
        start_from(0, 0);
    } else {
        const bool learnt = memory != nullptr && memory->precision > 0;
        d_mean = learnt ? memory->kappa : d_stated.value_or(prior::kappa);
        d_variance =
            learnt ? 1 / memory->precision : square(d_stated ? prior::stated_kappa_spread : prior::kappa_spread);
        d_log_odds = memory != nullptr ? memory->log_odds : 0;
        if (d_stated || (learnt && d_log_odds > 0)) {
            start_from(1, d_mean);
        }
        if (!d_stated) {
            d_learnt = learnt;
            d_coupled_penalty = std::log1p(std::exp(-d_log_odds));
            start_from(0, 0);
            for (const Precise kappa : prior::kappa_starts) {
                start_from(1, kappa);
            }
        }
    }
    d_starts.resize(starts);
}

double CouplingBelief::penalty(const ArrayState& array) const {
    const double learnt = array.coupling.empty() ? d_coupled_penalty + d_log_odds : d_coupled_penalty;
    return array.relearns ? prior::mislearnt_penalty : std::min(learnt, prior::mislearnt_penalty);
}

//! Frames from one bearing share their errors, so each counts for less than the one before.
void CouplingBelief::learn(const Hypothesis& answer, std::optional<double> log_odds, ArrayMemory& memory) const {
    if (!d_response.has_kappa() || answer.paths.empty()) {
        return;
    }
    if (answer.array.relearns) {
        memory = {};
    }
    const double turns = d_response.degrees(answer.paths[0].place) / 360 + 1;
    int& visits = memory.visits[static_cast<int>(turns * ArrayMemory::sectors) % ArrayMemory::sectors];
    visits = std::min(visits + 1, prior::sample_size);
    const double share = 1.0 / visits;
    if (log_odds) {
        memory.log_odds = std::clamp(memory.log_odds + share * (*log_odds - memory.log_odds), -prior::surest_coupling,
                                     prior::surest_coupling);
    }
    if (!answer.array.coupling.empty()) {
        const double after = 1 / answer.coupling_variance;
        const double before = 1 / variance(answer.array);
        const double precision = before + share * std::max(after - before, 0.0);
        memory.kappa =
            mean(answer.array) + (answer.array.coupling[0] - mean(answer.array)) * (share * after / precision);
        memory.precision = std::min(precision, 1 / square(prior::least_kappa_spread));
    }
}

} // namespace gr::sbldoa::SBLDOA_BUILD
