// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// Weak emitters under noise that fits no model, such as a bright sky over a large array. The floor's own structure is
// then as strong as they are, and mixes with them in the eigenvectors. A beam scan still shows them.

#include "search.h"

namespace gr::sbldoa::SBLDOA_BUILD {

//! Takes peaks out of the beam scan while they stand above its spread, as Hogbom's CLEAN does. The covariance keeps
//! only what lies along them and the strong eigenvectors.
void Search::smooth_floor() {
    const int rows = count(d_subspace.rows());
    Columns kept;
    Columns wave;
    Columns left;
    Basis basis;
    int rank = d_subspace.strong_rank();
    double variance = tiny; // of one beam's power
    d_weights.assign(rows, 0);
    for (int k = 0; k < rows; ++k) {
        if (k < rank) {
            kept.append(d_subspace.vectors()[k]);
        } else {
            d_weights[k] = d_subspace.value(k) - d_subspace.median();
            variance += square(d_weights[k] / (rows - rank));
        }
    }
    d_response.set_state({{}, {}, std::vector<signed char>(d_response.elements(), 1)}, d_subspace.whitening());
    aim(d_response.has_elevation());
    const double beams = 2 * d_response.limit() / d_response.beamwidth();
    const double penalty = prior::emitter_penalty + prior::faint_penalty + std::log(beams);
    wave.zero(1, d_response.vectors());
    for (; basis.build(kept), rank < max_paths && kept.size() < rows; ++rank) {
        left = d_subspace.vectors();
        for (int k = 0; k < rows; ++k) {
            basis.remove_from(left[k]);
        }
        d_scan.run(basis, left, d_weights, false);
        const Peak peak = d_scan.best();
        if (rank >= d_settings.sources && peak.gain < std::sqrt(2 * penalty * variance)) {
            break;
        }
        d_response.steer(peak, wave[0]);
        d_response.receive(wave[0]);
        kept.append(wave[0]);
    }
    d_subspace.keep_only(basis, rank, square(d_subspace.median()) / variance);
    d_has_raised_points = false;
}

} // namespace gr::sbldoa::SBLDOA_BUILD
