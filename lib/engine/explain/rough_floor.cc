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
    Columns slopes;
    Columns lobe;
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
    slopes.zero(3, d_response.vectors());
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
        d_response.differentiate(peak, slopes, 0);
        lobe.clear();
        for (int i = 0; i < (d_response.has_elevation() ? 3 : 2); ++i) {
            lobe.append(slopes[i]);
        }
        // The covariance times the peak's response, within its lobe, is the response at the lobe's true summit.
        const Column product = slopes[1];
        const Column summit = slopes[2];
        SBLDOA_BUILD::clear(product);
        for (int k = 0; k < rows; ++k) {
            add_times(product, left[k], inner(left[k], slopes[0]) * static_cast<float>(d_weights[k]));
        }
        basis.build(lobe);
        assign(summit, product);
        basis.remove_from(product);
        add_scaled(summit, product, -1);
        kept.append(summit);
    }
    d_subspace.keep_only(basis, rank, square(d_subspace.median()) / variance);
    d_has_raised_points = false;
}

} // namespace gr::sbldoa::SBLDOA_BUILD
