// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

#include "search.h"

namespace gr::sbldoa::SBLDOA_BUILD {
namespace {

bool is_alike(const Response& response, const Hypothesis& a, const Hypothesis& b) {
    const auto has_twin = [&](const Path& path) {
        return std::any_of(b.paths.begin(), b.paths.end(), [&](const Path& other) {
            return other.raised == path.raised &&
                   square(response.gap(path.place, other.place)) < path.variance[a.level];
        });
    };
    return a.rank == b.rank && a.paths.size() == b.paths.size() && a.array.polarity == b.array.polarity &&
           a.array.coupling.size() == b.array.coupling.size() && std::all_of(a.paths.begin(), a.paths.end(), has_twin);
}

} // namespace

Search::Search(const Settings& settings, Response& response, Subspace& subspace, CouplingBelief& coupling, Fit& fit)
    : d_settings(settings),
      d_response(response),
      d_subspace(subspace),
      d_coupling(coupling),
      d_fit(fit),
      d_scan(response),
      d_posterior(response) {}

void Search::clear() {
    d_best.rank = 0;
    d_best.real = false;
    d_best.paths.clear();
    d_seen_rank = -1;
    d_searched = d_explored = false;
}

void Search::prepare(const Context& context) {
    d_context = context;
    d_space_rank = -1;
    d_has_raised_points = false;
    d_coupling.recall(context.memory);
    if (d_subspace.is_rough()) {
        smooth_floor();
    }
}

const SignalSpace& Search::space_of(int rank) {
    if (rank != d_space_rank) {
        d_subspace.signal_space(d_space_rank = rank, d_space);
    }
    return d_space;
}

Hypothesis& Search::propose(const Hypothesis& like) {
    if (d_tried == count(d_pool)) {
        d_pool.emplace_back();
    }
    return d_pool[d_tried++] = like;
}

//! No paths yet, and healthy channels with one of the starting couplings.
Hypothesis& Search::propose(int rank, int start) {
    d_spare.rank = rank;
    d_spare.real = false;
    d_spare.paths.clear();
    d_spare.array.coupling = d_coupling.starts()[start];
    d_spare.array.relearns = d_coupling.relearns(start);
    d_spare.array.log_gains.clear();
    d_spare.array.polarity.assign(d_response.elements(), 1);
    return propose(d_spare);
}

void Search::aim(bool with_raised) {
    if (with_raised && !std::exchange(d_has_raised_points, true)) {
        SignalSpace all;
        d_subspace.signal_space(std::max(d_subspace.rank(), 1), all);
        d_fit.work += d_scan.choose_raised(all.vectors, d_subspace.whitening());
    }
    d_scan.aim(with_raised);
}

//! Adds the path that explains most of what is left, if there is room for one.
bool Search::add_path(Hypothesis& hypothesis, bool may_rise) {
    const SignalSpace& space = space_of(hypothesis.rank);
    const int columns = hypothesis.columns();
    const int room = 2 * count(d_subspace.rows()) - 2 - columns;
    if (room < (space.real ? 1 : 2) || count(hypothesis.paths) == max_paths) {
        return false;
    }
    d_fit.evaluate(hypothesis, space);
    d_weights.resize(space.size());
    for (int k = 0; k < space.size(); ++k) { // until the paths are as many, every clear eigenvector counts alike
        const double tolerance = square(prior::poor_fit) / count(d_subspace.rows());
        d_weights[k] = columns < space.size() * (space.real ? 1 : 2)
                           ? tolerance / (tolerance + space.sampling[k])
                           : 1 / d_fit.variance(hypothesis, space, k)[hypothesis.level];
    }
    aim(may_rise);
    d_scan.run(d_fit.basis(), d_fit.residuals(), d_weights, space.real);
    d_fit.work += 4.0 * d_scan.points() * d_response.elements() *
                  (columns + space.size() + (d_response.is_coupled() ? d_response.elements() : 1));
    const Peak best = d_scan.best();
    Path& path = hypothesis.paths.emplace_back();
    path.place = best.place;
    path.height = best.height;
    path.raised = may_rise;
    path.phase = best.phase;
    path.real_valued = space.real && (room < 2 || best.second < prior::nearly_all * best.gain);
    return true;
}

void Search::add_paths(Hypothesis& hypothesis, bool may_rise) {
    const int needed = hypothesis.rank * (d_subspace.is_augmented() ? 1 : 2);
    while (hypothesis.columns() < needed && add_path(hypothesis, may_rise)) {
    }
}

void Search::score(Hypothesis& hypothesis) const {
    const int paths = count(hypothesis.paths);
    const int emitters = std::min(paths, d_subspace.waveforms_in(hypothesis.rank));
    hypothesis.score =
        hypothesis.cost + emitters * prior::emitter_penalty + (paths - emitters) * prior::reflection_penalty;
    for (const int n : d_subspace.rows()) { // a loud channel has paid for its fault, and is most often out of step
        const int polarity = int{hypothesis.array.polarity[n]};
        hypothesis.score += polarity < 0 || (polarity == 0 && !d_subspace.is_loud(n)) ? prior::fault_penalty : 0;
    }
    for (int k = d_subspace.rank(); k < hypothesis.rank; ++k) {
        hypothesis.score += std::max(prior::faint_penalty - d_subspace.significance_of(k), 0.0);
    }
    if (paths > 0) {
        hypothesis.score += d_coupling.penalty(hypothesis.array);
    }
    for (const Path& path : hypothesis.paths) {
        hypothesis.score += path.raised ? prior::elevation_penalty : 0;
    }
}

//! Fits and scores the latest proposal. One that ends where an earlier one did takes its place if it is better.
const Hypothesis& Search::judge(Hypothesis& hypothesis) {
    const SignalSpace& space = space_of(hypothesis.rank);
    d_fit.refine(hypothesis, space);
    for (bool lowered = true; lowered && hypothesis.is_raised();) {
        lowered = false;
        for (Path& path : hypothesis.paths) {
            if (path.raised && path.height < 2 * std::sqrt(path.height_variance)) {
                path.raised = false;
                path.height = 0;
                lowered = true;
            }
        }
        if (lowered) {
            d_fit.refine(hypothesis, space);
        }
    }
    score(hypothesis);
    for (int i = 0; i + 1 < d_tried; ++i) {
        if (Hypothesis& earlier = d_pool[i]; is_alike(d_response, hypothesis, earlier)) {
            --d_tried;
            return hypothesis.score < earlier.score ? earlier = hypothesis : earlier;
        }
    }
    return hypothesis;
}

//! The best of a rank that has been tried, or of all if `rank` is negative.
const Hypothesis& Search::best_of(int rank) const {
    const Hypothesis* best = best_where([&](const Hypothesis& it) { return rank < 0 || it.rank == rank; });
    return best != nullptr ? *best : d_pool[0];
}

//! Whether even a perfect fit of this rank could compete.
bool Search::is_promising(int rank) {
    const SignalSpace& space = space_of(rank);
    const int rows = count(d_subspace.rows());
    const double outside = 2 * rows - rank - 1; // with those within the span
    double score = space.artefact_penalty[space.artefact_penalty.least()] + rank * prior::emitter_penalty;
    for (int k = 0; k < rank; ++k) {
        score += outside / 2 * std::log(2 * rows * (space.sampling[k] + space.artefacts[k]) + tiny);
    }
    return !is_exhausted() && score < best_of(-1).score + prior::pruning_margin;
}

void Search::search() {
    d_tried = 0;
    Hypothesis& nothing = propose(0, 0);
    nothing.costs = nothing.cost = d_subspace.artefact_penalty(0)[0];
    nothing.level = 0;
    nothing.within_chance = false;
    score(nothing);
    const int top = std::min(d_subspace.rank_above(d_context.least_power), d_context.most_rank);
    if (top > 0 && !try_starts(top)) {
        for (int rank = 1, leader = 0; rank < top && rank <= leader + prior::idle_ranks && d_context.is_final; ++rank) {
            if (!d_subspace.ends_in_scatter(rank) && is_promising(rank)) {
                try_starts(rank);
            }
            leader = best_of(-1).rank == top ? rank : best_of(-1).rank;
        }
        const double leading = best_where([](const Hypothesis& it) { return it.rank > 0; })->score;
        for (int rank = 1; rank <= top; ++rank) {
            if (const Hypothesis& it = best_of(rank);
                it.rank == rank && it.score < leading + 2 * prior::pruning_margin) {
                try_ambiguities(it);
                try_elevations(rank);
                if (d_context.is_final) { // until then, a channel that misfits is better left to the cleaning
                    try_inversions(rank);
                }
                try_reflections(rank);
            }
        }
        if (count(best_of(-1).paths) > best_of(-1).rank) {
            try_ambiguities(best_of(-1));
        }
        try_gains();
    } else if (top > 0) {
        try_ambiguities(best_of(top));
        if (top > 1 && d_context.is_final && d_subspace.artefact_penalty(top - 1)[0] < prior::pruning_margin) {
            try_starts(top - 1);
        }
    }
    if (d_context.is_final) {
        try_one_more();
    }

    // Paths that the user has asked for have no penalty.
    const auto asked = [&](const Hypothesis& it) {
        return it.score - std::clamp(d_settings.sources, 0, count(it.paths)) * prior::faint_penalty;
    };
    d_best = *std::min_element(d_pool.begin(), d_pool.begin() + d_tried,
                               [&](const Hypothesis& a, const Hypothesis& b) { return asked(a) < asked(b); });
    d_posterior.weigh(d_best, d_pool, d_tried);
    d_coupling_log_odds = d_posterior.coupling_log_odds();
    try_real_valued();
    d_seen_rank = d_subspace.rank_above(d_context.least_power);
    d_explored = true;
    d_searched = d_context.is_final;
    remember_search();
}

bool Search::is_plane_wave(const SignalSpace& space) {
    d_space = space;
    d_space_rank = 1;
    bool found = false;
    for (int start = 0; start < count(d_coupling.starts()) && !found; ++start) {
        d_tried = 0;
        Hypothesis& hypothesis = propose(1, start);
        add_paths(hypothesis);
        if (misfit(hypothesis) < 2 * square(prior::bad_fit)) { // most offsets need no fit
            d_fit.refine(hypothesis, d_space);
            found = hypothesis.imperfection() < prior::poor_fit &&
                    hypothesis.cost + d_coupling.penalty(hypothesis.array) < -prior::carrier_odds;
        }
    }
    d_space_rank = -1;
    return found;
}

void Search::learn(ArrayMemory& memory) {
    const std::optional<double> log_odds = std::exchange(d_coupling_log_odds, std::nullopt);
    // Multipath bends a wavefront as coupling does.
    if (d_subspace.scatter_beyond(d_best.rank) == 0 && count(d_best.paths) <= d_best.rank &&
        d_best.imperfection() < prior::poor_fit) {
        d_coupling.learn(d_best, log_odds, memory);
        d_best.array.relearns = false;
    }
}

} // namespace gr::sbldoa::SBLDOA_BUILD
