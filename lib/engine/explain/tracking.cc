// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// Keeps an answer up with the next covariance, and says when that needs no search.

#include "search.h"

namespace gr::sbldoa::SBLDOA_BUILD {

void Search::track() {
    const int rank = std::min(d_subspace.rank_above(d_context.least_power), d_context.most_rank);
    const bool was_augmented = !d_best.real && d_best.columns() < 2 * count(d_best.paths);
    const bool afresh = (rank != d_seen_rank && rank != d_best.rank) || d_seen_rank < 0 ||
                        d_best.rank > d_subspace.most_rank() || d_best.columns() > 2 * count(d_subspace.rows()) - 2 ||
                        (was_augmented != d_subspace.is_augmented() && d_best.rank > 0);
    d_seen_rank = rank;
    if (afresh) {
        d_tried = 0;
        Hypothesis& hypothesis = propose(rank, 0);
        add_paths(hypothesis);
        std::swap(d_best, hypothesis);
        d_searched = d_explored = false;
    } else if (const int carried = std::min(rank, count(d_best.paths)); carried > d_best.rank && !was_augmented) {
        d_best.rank = carried; // what seemed a reflection has a waveform of its own
        d_searched = false;
    }
    if (d_best.paths.empty()) {
        return;
    }
    const int real_rank = d_real_space.size();
    if (d_best.real && !(d_subspace.real_space(d_best.rank, d_real_space) && d_real_space.size() == real_rank)) {
        d_best.real = false;
        for (Path& path : d_best.paths) {
            path.real_valued = false;
        }
    }
    for (Path& path : d_best.paths) { // a wave cannot be slower across the array than along its plane
        path.raised = path.raised && path.height >= 0;
        path.height = std::max(path.height, 0.0);
    }
    d_fit.refine(d_best, space(), prior::most_steps, enough_gain());
    try_real_valued();
    if (!d_context.is_final && !d_explored && d_best.imperfection() > prior::bad_fit) { // it would mislead the cleaning
        search();
    }
}

void Search::remember_search() {
    d_searched_cost = d_best.cost;
    d_searched_space = d_subspace.vectors();
    d_searched_space.reshape(d_best.rank, d_response.vectors());
}

//! Whether the eigenvectors have left the span of those that were searched. A poor fit to other eigenvectors says
//! nothing of these.
bool Search::has_moved() {
    const SignalSpace& now = space();
    const int width = d_subspace.is_augmented() ? 1 : 2;
    for (int k = 0; k < now.size(); ++k) {
        double outside = 1;
        for (int i = 0; i < d_searched_space.size(); ++i) {
            const Complex overlap = inner(d_searched_space[i], now.vectors[k]);
            outside -= width == 1 ? square(overlap.real()) : std::norm(overlap);
        }
        if (outside > square(prior::poor_fit) + 2 * prior::chance * count(d_subspace.rows()) * now.sampling[k]) {
            return true;
        }
    }
    return false;
}

bool Search::confirm() {
    const int paths = count(d_best.paths);
    if (paths < d_settings.sources) {
        return false;
    }
    const int rank = d_subspace.rank();
    if (d_best.rank >= rank && d_best.rank < d_subspace.most_rank() &&
        d_subspace.significance_of(d_best.rank) > prior::faint_penalty - prior::emitter_penalty) {
        return false;
    }
    if (paths == 0) {
        return rank == 0 && d_subspace.snapshots() > 2;
    }
    const auto is_vague = [&](const Path& path) {
        return path.variance[d_best.level] > square(prior::sure_place * d_response.beamwidth());
    };
    if (d_searched) {
        return d_best.rank <= rank &&
               d_best.cost < d_searched_cost + prior::pruning_margin + std::sqrt(2.0 * std::max(d_best.freedom, 0)) &&
               d_posterior.is_sure() && std::none_of(d_best.paths.begin(), d_best.paths.end(), is_vague) &&
               (d_best.is_convincing() || !has_moved());
    }
    if (!d_best.is_convincing() || d_best.rank != rank || paths > rank ||
        d_best.cost > -paths * (prior::emitter_penalty + prior::pruning_margin)) {
        return false;
    }
    if (d_scan.sidelobe() * paths > prior::harmless_sidelobes ||
        4 * paths > count(d_subspace.rows())) { // another lobe may fit too
        find_ambiguities(d_best, space());
        if (!d_ambiguities.empty()) {
            return false;
        }
    }
    d_best.score = d_best.cost;
    d_posterior.weigh(d_best, d_pool, 0);
    d_searched = true;
    remember_search();
    return true;
}

} // namespace gr::sbldoa::SBLDOA_BUILD
