// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// The kinds of hypothesis that a search proposes.

#include "search.h"

#include <numeric>

namespace gr::sbldoa::SBLDOA_BUILD {

//! Returns whether one of them is convincing.
bool Search::try_starts(int rank) {
    // A channel that hears far less than most may be dead, which would spoil every fit that counts on it.
    d_weights.clear();
    for (const int n : d_subspace.rows()) {
        d_weights.push_back(d_subspace.signal_in(n) / square(d_subspace.scale(n)));
    }
    std::vector<int> quiet;
    const double mean = std::accumulate(d_weights.begin(), d_weights.end(), 0.0) / count(d_weights);
    for (int i = 0; i < count(d_weights); ++i) {
        if (d_weights[i] < prior::quiet_signal * mean) {
            quiet.push_back(d_subspace.rows()[i]);
        }
    }
    const bool may_drop = d_context.is_final && !quiet.empty() && count(d_subspace.rows()) - count(quiet) > rank;
    for (int start = 0; start < count(d_coupling.starts()) && (start == 0 || !is_exhausted(prior::starts_share));
         ++start) {
        for (int dropped = 0; dropped <= (may_drop ? 1 : 0); ++dropped) {
            Hypothesis& hypothesis = propose(rank, start);
            for (const int n : quiet) {
                hypothesis.array.polarity[n] = dropped == 1 ? 0 : 1;
            }
            add_paths(hypothesis);
            if (judge(hypothesis).is_convincing()) {
                return true;
            }
        }
        // No path along the plane need come near a raised one.
        const bool is_poor = best_of(rank).imperfection() > prior::poor_fit || best_of(rank).cost > 0;
        if (d_response.has_elevation() && is_poor && !is_exhausted()) {
            Hypothesis& hypothesis = propose(rank, start);
            add_paths(hypothesis, true);
            if (judge(hypothesis).is_convincing()) {
                return true;
            }
        }
    }
    return false;
}

void Search::try_elevations(int rank) {
    if (!d_response.has_elevation() || is_exhausted()) {
        return;
    }
    Hypothesis& freed = propose(best_of(rank));
    for (Path& path : freed.paths) {
        path.raised = true;
    }
    judge(freed);
}

//! Turns back each channel in turn, and fits those that then leave least unexplained.
void Search::try_inversions(int rank) {
    if (count(d_subspace.rows()) == 2) { // any bearing has a twin with one channel inverted
        return;
    }
    std::vector<std::pair<double, int>> misfits;
    for (int faults = -1; faults < best_of(rank).faults() && best_of(rank).imperfection() > prior::bad_fit;) {
        const std::vector<signed char> polarity = best_of(rank).array.polarity;
        faults = best_of(rank).faults();
        const auto inverted = [&](int n, int start) -> Hypothesis& {
            Hypothesis& hypothesis = propose(rank, start);
            hypothesis.array.polarity = polarity;
            hypothesis.array.polarity[n] = -1;
            add_paths(hypothesis);
            return hypothesis;
        };
        misfits.clear();
        for (const int n : d_subspace.rows()) {
            if (polarity[n] == 1 && !is_exhausted()) {
                misfits.emplace_back(misfit(inverted(n, 0)), n);
                --d_tried;
            }
        }
        std::sort(misfits.begin(), misfits.end());
        for (int i = 0; i < std::min(prior::fitted_inversions, count(misfits)); ++i) {
            judge(inverted(misfits[i].second, 0));
            if (d_coupling.starts()[0].empty() && count(d_coupling.starts()) > 1) {
                judge(inverted(misfits[i].second, count(d_coupling.starts()) - 1));
            }
        }
    }
}

//! Two coherent paths can peak far from both, so the first is started from all around, if the array is small enough.
void Search::try_pairs(int rank, int level) {
    const double range = 2 * d_response.limit();
    const int places = static_cast<int>(std::ceil(range / (prior::lobe_width * d_response.beamwidth())));
    const auto started = [&](int place) -> Hypothesis* {
        Hypothesis& hypothesis = propose(rank, 0);
        hypothesis.level = level;
        if (place >= 0) {
            hypothesis.paths.emplace_back().place = range * ((place + 0.5) / places - 0.5);
        }
        add_paths(hypothesis);
        if (add_path(hypothesis, false)) {
            return &hypothesis;
        }
        --d_tried;
        return nullptr;
    };
    std::vector<std::pair<double, int>> misfits;
    for (int place = -1; place < (places <= prior::pair_starts && !d_subspace.is_augmented() ? places : 0); ++place) {
        if (const Hypothesis* hypothesis = started(place)) {
            misfits.emplace_back(misfit(*hypothesis), place);
            --d_tried;
        }
    }
    std::sort(misfits.begin(), misfits.end());
    for (int i = 0; i < std::min(prior::fitted_pairs, count(misfits)); ++i) {
        judge(*started(misfits[i].second));
    }
}

//! What a proposal leaves of its eigenvectors before it is fitted.
double Search::misfit(const Hypothesis& hypothesis) {
    d_fit.evaluate(hypothesis, space_of(hypothesis.rank));
    double total = 0;
    for (int k = 0; k < d_fit.residuals().size(); ++k) {
        total += dot(d_fit.residuals()[k], d_fit.residuals()[k]);
    }
    return total;
}

//! Adds paths beyond the rank while they pay.
void Search::try_reflections(int rank) {
    const Hypothesis* from = &best_of(rank);
    if (from->imperfection() > prior::poor_fit && !is_exhausted()) {
        try_pairs(rank, from->level);
    }
    for (bool paid = true; paid && !from->is_convincing() && !is_exhausted();) {
        const double last_score = from->score;
        Hypothesis& hypothesis = propose(*from);
        if (!add_path(hypothesis, hypothesis.is_raised())) {
            --d_tried;
            return;
        }
        from = &judge(hypothesis);
        paid = from->score < last_score;
    }
}

//! So far each path has strayed on its own. The leading hypotheses now learn a gain for each channel, common to all.
void Search::try_gains() {
    if (d_response.elements() > prior::most_gains || !d_context.is_final) {
        return;
    }
    const double leading = best_where([](const Hypothesis& it) { return it.rank > 0; })->score;
    for (int i = 1; i < d_tried && !is_exhausted(); ++i) {
        Hypothesis& hypothesis = d_pool[i];
        const bool simplest =
            count(hypothesis.paths) == hypothesis.rank && hypothesis.faults() == 0 && !hypothesis.is_raised();
        // What the paths have in common is worth more, the more of them there are.
        if (hypothesis.score < leading + prior::pruning_margin * (simplest ? 2 * hypothesis.rank : 1)) {
            hypothesis.array.log_gains.assign(d_response.elements(), 0);
            d_fit.refine(hypothesis, space_of(hypothesis.rank));
            score(hypothesis);
        }
    }
}

//! An eigenvalue that noise could have given is still an emitter if its eigenvector is a plane wave.
void Search::try_one_more() {
    for (int paths = -1; paths < count(best_of(-1).paths) || paths < d_settings.sources - 1;) {
        const auto* from = best_where([&](const Hypothesis& it) { return count(it.paths) > paths; });
        if (from == nullptr || is_exhausted()) {
            return;
        }
        paths = count(from->paths);
        const bool asked = paths < d_settings.sources;
        const int rank = from->rank;
        const bool unseen = rank >= d_subspace.rank() && rank < std::min(d_subspace.most_rank(), d_context.most_rank) &&
                            d_subspace.is_clear_of_distortion(rank) && !d_subspace.is_scatter(rank) &&
                            !d_subspace.is_scatter(std::max(rank - 1, 0));
        const bool worth_scanning = unseen && (d_subspace.snapshots() < rank + 2 || paths > rank ||
                                               d_subspace.significance_of(rank) > prior::scan_significance);
        for (const int next : {worth_scanning || (unseen && asked) ? rank + 1 : 0, asked ? rank : 0}) {
            if (next > 0) {
                Hypothesis& hypothesis = propose(*from);
                hypothesis.rank = next;
                if ((next > rank && paths >= next) || add_path(hypothesis, hypothesis.is_raised())) {
                    judge(hypothesis);
                } else {
                    --d_tried;
                }
            }
        }
    }
}

//! Real-valued waveforms leave the paths fewer dimensions to share, which tells close ones apart.
void Search::try_real_valued() {
    const int paths = count(d_best.paths);
    if (paths < 2 || d_best.real || !d_subspace.real_space(d_best.rank, d_real_space)) {
        return;
    }
    const SignalSpace& space = d_real_space;
    d_spare = d_best;
    d_fit.refine(d_spare, space, 1);
    const double circular_cost = d_spare.cost;
    std::array<std::pair<double, int>, max_paths> order{};
    for (int p = 0; p < paths; ++p) {
        double power = tiny;
        Precise pseudo = 0;
        for (int k = 0; k < space.size(); ++k) {
            power += space.powers[k] * std::norm(d_fit.amplitude(p, k));
            pseudo += space.powers[k] * Precise(square(d_fit.amplitude(p, k)));
        }
        d_spare.paths[p].phase = std::arg(pseudo) / 2;
        order[p] = {-std::sqrt(std::norm(pseudo)) / power, p};
    }
    std::sort(order.begin(), order.begin() + paths);
    const int waveforms = 2 * d_best.rank - space.size();
    for (int i = 0; i < paths && d_spare.columns() > space.size(); ++i) {
        const bool copies = -order[i].first > prior::nearly_all;
        d_spare.paths[order[i].second].real_valued = i < waveforms || waveforms == d_best.rank || copies;
    }
    d_spare.real = true;
    d_fit.refine(d_spare, space, prior::most_steps, enough_gain());
    if (d_spare.cost < circular_cost) {
        std::swap(d_best, d_spare);
    }
}

//! Lists other lobes in which a path might fit nearly as well, the likeliest first.
void Search::find_ambiguities(const Hypothesis& hypothesis, const SignalSpace& space) {
    d_ambiguities.clear();
    for (int p = 0; p < count(hypothesis.paths) && !is_exhausted(); ++p) {
        d_spare = hypothesis;
        d_spare.array.log_gains.clear();
        if (p == 0) {
            d_fit.evaluate(d_spare, space);
            d_weights.resize(space.size());
            for (int k = 0; k < space.size(); ++k) {
                d_weights[k] = 0.5 / (d_fit.variance(d_spare, space, k)[hypothesis.level]);
            }
        }
        d_spare.paths.erase(d_spare.paths.begin() + p);
        d_fit.evaluate(d_spare, space);
        if (p == 0) {
            aim(hypothesis.is_raised());
        }
        const Path& path = hypothesis.paths[p];
        d_scan.run(d_fit.basis(), d_fit.residuals(), d_weights, path.real_valued);
        d_scan.peaks(d_peaks);
        const double highest = d_scan.best().gain;
        for (const Peak& peak : d_peaks) {
            const bool elsewhere = d_response.distance(path, peak) > prior::lobe_width * d_response.beamwidth();
            if (elsewhere && highest - peak.gain < std::max(2 * prior::pruning_margin, prior::scan_error * highest)) {
                d_ambiguities.push_back({1 - peak.gain / highest, p, peak});
            }
        }
    }
    std::sort(d_ambiguities.begin(), d_ambiguities.end(),
              [](const Ambiguity& a, const Ambiguity& b) { return a.behind < b.behind; });
}

void Search::try_ambiguities(const Hypothesis& hypothesis) {
    find_ambiguities(hypothesis, space_of(hypothesis.rank));
    d_ambiguities.resize(std::min(count(d_ambiguities), 3 * count(hypothesis.paths) + 3));
    for (const Ambiguity& ambiguity : d_ambiguities) {
        if (!is_exhausted()) {
            Hypothesis& moved = propose(hypothesis);
            moved.paths[ambiguity.path].place = ambiguity.peak.place;
            moved.paths[ambiguity.path].height = ambiguity.peak.height;
            moved.paths[ambiguity.path].raised = ambiguity.peak.height > 0;
            moved.paths[ambiguity.path].phase = ambiguity.peak.phase;
            judge(moved);
        }
    }
}

} // namespace gr::sbldoa::SBLDOA_BUILD
