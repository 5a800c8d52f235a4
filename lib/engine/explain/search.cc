// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

#include "search.h"

#include <numeric>

namespace gr::sbldoa::SBLDOA_BUILD {
namespace {

//! Beyond this rms error, a fit may be in the wrong lobe or lack something large.
constexpr double poor_fit = 0.1;

int faults_in(const Hypothesis& hypothesis) {
    const auto& polarity = hypothesis.wiring.polarity;
    return count(polarity) - static_cast<int>(std::count(polarity.begin(), polarity.end(), 1));
}

bool is_raised(const Hypothesis& hypothesis) {
    return std::any_of(hypothesis.paths.begin(), hypothesis.paths.end(), [](const Path& path) { return path.raised; });
}

bool is_alike(const Response& response, const Hypothesis& a, const Hypothesis& b) {
    const auto has_twin = [&](const Path& path) {
        return std::any_of(b.paths.begin(), b.paths.end(), [&](const Path& other) {
            return other.raised == path.raised &&
                   square(response.gap(path.place, other.place)) < path.variance[a.level];
        });
    };
    return a.rank == b.rank && a.paths.size() == b.paths.size() && a.wiring.polarity == b.wiring.polarity &&
           a.wiring.coupling.size() == b.wiring.coupling.size() &&
           std::all_of(a.paths.begin(), a.paths.end(), has_twin);
}

} // namespace

Search::Search(const Settings& settings, Response& response, Subspace& subspace, Fit& fit)
    : d_settings(settings),
      d_response(response),
      d_subspace(subspace),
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

void Search::prepare(const Foreknowledge& known) {
    d_known = known;
    d_targets_rank = -1;
    d_coupled_price = d_uncoupled_price = 0;
    int starts = 0;
    const auto start_from = [&](int size, Precise first) {
        reserve(d_starts, ++starts);
        d_starts[starts - 1].assign(size, 0);
        std::fill_n(d_starts[starts - 1].begin(), std::min(size, 1), first);
    };
    if (const int taps = d_response.taps(); taps > 0) {
        d_coupling = {0, square(prior::tap_spread)};
        for (const Precise turn : {Precise(0), Precise(1), Precise(-1), Precise(0, 1), Precise(0, -1)}) {
            start_from(taps, turn * prior::tap_spread);
        }
    } else if (!d_response.has_kappa()) {
        start_from(0, 0);
    } else {
        const auto& stated = d_settings.antennas.kappa;
        const bool learnt = known.memory != nullptr && known.memory->precision > 0;
        d_coupling = learnt   ? CouplingPrior{known.memory->kappa, 1 / known.memory->precision}
                     : stated ? CouplingPrior{*stated, square(prior::stated_kappa_spread)}
                              : CouplingPrior{prior::kappa, square(prior::kappa_spread)};
        const double log_odds = known.memory != nullptr ? known.memory->log_odds : 0;
        if (stated || (learnt && log_odds > 0)) {
            start_from(1, d_coupling.mean);
        }
        if (!stated) {
            d_coupled_price = log_odds == 0 ? std::log(2.0) : std::log1p(std::exp(-log_odds));
            d_uncoupled_price = d_coupled_price + log_odds;
            start_from(0, 0);
            for (const Precise kappa : prior::kappa_starts) {
                start_from(1, kappa);
            }
        }
    }
    d_starts.resize(starts);
    d_fit.expect(d_coupling);
}

const Targets& Search::targets_of(int rank) {
    if (rank != d_targets_rank) {
        d_subspace.targets(d_targets_rank = rank, d_targets);
    }
    return d_targets;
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
    d_spare.wiring.coupling = d_starts[start];
    d_spare.wiring.log_gains.clear();
    d_spare.wiring.polarity.assign(d_response.elements(), 1);
    return propose(d_spare);
}

//! Adds the path that explains most of what is left, if there is room for one.
bool Search::add_path(Hypothesis& hypothesis, bool may_rise) {
    const Targets& targets = targets_of(hypothesis.rank);
    const int columns = hypothesis.columns();
    const int room = 2 * count(d_subspace.rows()) - 2 - columns;
    if (room < (targets.real ? 1 : 2) || count(hypothesis.paths) == max_paths) {
        return false;
    }
    d_fit.evaluate(hypothesis, targets);
    d_weights.resize(targets.size());
    for (int k = 0; k < targets.size(); ++k) { // until the paths are as many, every clear target counts alike
        const double tolerance = square(poor_fit) / count(d_subspace.rows());
        d_weights[k] = columns < targets.size() * (targets.real ? 1 : 2)
                           ? tolerance / (tolerance + targets.sampling[k])
                           : 1 / d_fit.variance(hypothesis, targets, k)[hypothesis.level];
    }
    Peak best;
    Path& path = hypothesis.paths.emplace_back();
    for (const double height : prior::height_starts) {
        if (height == 0 || may_rise) {
            d_scan.aim(height);
            d_scan.run(d_fit.basis(), d_fit.residuals(), d_weights, targets.real);
            d_fit.work += 4.0 * d_scan.points() * d_response.elements() *
                          (columns + targets.size() + (d_response.is_coupled() ? d_response.elements() : 1));
            if (const Peak peak = d_scan.best(); height == 0 || peak.gain > best.gain) {
                best = peak;
                path.height = height;
            }
        }
    }
    path.place = best.place;
    path.raised = may_rise;
    path.phase = best.phase;
    path.real_valued = targets.real && (room < 2 || best.second < (1 - poor_fit) * best.gain);
    return true;
}

void Search::add_paths(Hypothesis& hypothesis, bool may_rise) {
    const int needed = hypothesis.rank * (d_subspace.is_crowded() ? 1 : 2);
    while (hypothesis.columns() < needed && add_path(hypothesis, may_rise)) {
    }
}

void Search::price(Hypothesis& hypothesis) const {
    const int paths = count(hypothesis.paths);
    const int emitters = std::min(paths, hypothesis.rank);
    hypothesis.score = hypothesis.cost + emitters * prior::emitter_price + (paths - emitters) * prior::reflection_price;
    for (const int n : d_subspace.rows()) { // a loud channel has paid for its fault, and is most often out of step
        const int polarity = int{hypothesis.wiring.polarity[n]};
        hypothesis.score += polarity < 0 || (polarity == 0 && !d_subspace.is_loud(n)) ? prior::fault_price : 0;
    }
    for (int k = d_subspace.rank(); k < hypothesis.rank; ++k) {
        hypothesis.score += std::max(prior::faint_price - d_subspace.significance_of(k), 0.0);
    }
    if (paths > 0) {
        hypothesis.score += hypothesis.wiring.coupling.empty() ? d_uncoupled_price : d_coupled_price;
    }
    for (const Path& path : hypothesis.paths) {
        hypothesis.score += path.raised ? prior::elevation_price : 0;
    }
}

//! Fits and prices the latest proposal. One that ends where an earlier one did takes its place if it is better.
const Hypothesis& Search::judge(Hypothesis& hypothesis) {
    const Targets& targets = targets_of(hypothesis.rank);
    d_fit.refine(hypothesis, targets);
    for (bool lowered = true; lowered && is_raised(hypothesis);) {
        lowered = false;
        for (Path& path : hypothesis.paths) {
            if (path.raised && path.height < 2 * std::sqrt(path.height_variance)) {
                path.raised = false;
                path.height = 0;
                lowered = true;
            }
        }
        if (lowered) {
            d_fit.refine(hypothesis, targets);
        }
    }
    price(hypothesis);
    for (int i = 0; i + 1 < d_tried; ++i) {
        if (Hypothesis& earlier = d_pool[i]; is_alike(d_response, hypothesis, earlier)) {
            --d_tried;
            return hypothesis.score < earlier.score ? earlier = hypothesis : earlier;
        }
    }
    return hypothesis;
}

template <class Wanted>
const Hypothesis* Search::best_where(Wanted wanted) const {
    const Hypothesis* best = nullptr;
    for (int i = 0; i < d_tried; ++i) {
        if (wanted(d_pool[i]) && (best == nullptr || d_pool[i].score < best->score)) {
            best = &d_pool[i];
        }
    }
    return best;
}

//! The best of a rank that has been tried, or of all if `rank` is negative.
const Hypothesis& Search::best_of(int rank) const {
    const Hypothesis* best = best_where([&](const Hypothesis& it) { return rank < 0 || it.rank == rank; });
    return best != nullptr ? *best : d_pool[0];
}

//! Whether even a perfect fit of this rank could compete.
bool Search::is_promising(int rank) {
    const Targets& targets = targets_of(rank);
    const int rows = count(d_subspace.rows());
    const double outside = 2 * rows - rank - 1; // with those within the span
    double score = targets.artefact_price[targets.artefact_price.least()] + rank * prior::emitter_price;
    for (int k = 0; k < rank; ++k) {
        score += outside / 2 * std::log(2 * rows * (targets.sampling[k] + targets.artefacts[k]) + tiny);
    }
    return !is_exhausted() && score < best_of(-1).score + prior::hopeless;
}

void Search::search() {
    d_tried = 0;
    Hypothesis& nothing = propose(0, 0);
    nothing.costs = nothing.cost = d_subspace.artefact_price(0)[0];
    nothing.level = 0;
    nothing.within_chance = false;
    price(nothing);
    const int top = std::min(d_subspace.rank_above(d_known.least_power), d_known.most_rank);
    if (top > 0 && !try_starts(top)) {
        try_bearings();
        for (int rank = 1, leader = 0; rank < top && rank <= leader + 3 && d_known.is_final; ++rank) {
            if (is_promising(rank)) {
                try_starts(rank);
            }
            leader = best_of(-1).rank == top ? rank : best_of(-1).rank;
        }
        const double leading = best_where([](const Hypothesis& it) { return it.rank > 0; })->score;
        for (int rank = 1; rank <= top; ++rank) {
            if (const Hypothesis& it = best_of(rank); it.rank == rank && it.score < leading + 2 * prior::hopeless) {
                try_rivals(it);
                try_elevations(rank);
                if (d_known.is_final) { // until then, a channel that misfits is better left to the cleaning
                    try_inversions(rank);
                }
                try_reflections(rank);
            }
        }
        if (count(best_of(-1).paths) > best_of(-1).rank) {
            try_rivals(best_of(-1));
        }
        try_gains();
    } else if (top > 0) {
        try_rivals(best_of(top));
        if (top > 1 && d_known.is_final && d_subspace.artefact_price(top - 1)[0] < prior::hopeless) {
            try_starts(top - 1);
        }
    }
    if (d_known.is_final) {
        try_one_more();
    }

    // Paths that the user has asked for have no price.
    const auto asked = [&](const Hypothesis& it) {
        return it.score - std::clamp(d_settings.sources, 0, count(it.paths)) * prior::faint_price;
    };
    d_best = *std::min_element(d_pool.begin(), d_pool.begin() + d_tried,
                               [&](const Hypothesis& a, const Hypothesis& b) { return asked(a) < asked(b); });
    d_posterior.begin(d_best);
    for (int i = 0; i < d_tried; ++i) {
        d_posterior.add(d_pool[i]);
    }
    d_posterior.end();
    try_real_valued();
    d_seen_rank = d_subspace.rank_above(d_known.least_power);
    d_explored = true;
    d_searched = d_known.is_final;
    d_searched_cost = d_best.cost;
}

//! Returns whether one of them is convincing.
bool Search::try_starts(int rank) {
    // A channel that hears far less than most may be dead, which would spoil every fit that counts on it.
    d_weights.clear();
    for (const int n : d_subspace.rows()) {
        d_weights.push_back(d_subspace.signal_in(n) / square(floats(d_subspace.whitening().data())[n]));
    }
    std::vector<int> quiet;
    const double mean = std::accumulate(d_weights.begin(), d_weights.end(), 0.0) / count(d_weights);
    for (int i = 0; i < count(d_weights); ++i) {
        if (d_weights[i] < prior::quiet_signal * mean) {
            quiet.push_back(d_subspace.rows()[i]);
        }
    }
    const bool may_drop = d_known.is_final && !quiet.empty() && count(d_subspace.rows()) - count(quiet) > rank;
    for (int start = 0; start < count(d_starts) && (start == 0 || !is_exhausted()); ++start) {
        for (int dropped = 0; dropped <= (may_drop ? 1 : 0); ++dropped) {
            Hypothesis& hypothesis = propose(rank, start);
            for (const int n : quiet) {
                hypothesis.wiring.polarity[n] = dropped == 1 ? 0 : 1;
            }
            add_paths(hypothesis);
            if (judge(hypothesis).is_convincing()) {
                return true;
            }
        }
    }
    return false;
}

void Search::try_bearings() {
    const int paths = d_known.bearings == nullptr ? 0 : count(*d_known.bearings);
    if (paths > 0 && paths < count(d_subspace.rows()) && !d_subspace.is_crowded()) {
        Hypothesis& hypothesis = propose(std::min(paths, d_subspace.rank()), 0);
        for (const double bearing : *d_known.bearings) {
            hypothesis.paths.emplace_back().place = d_response.place_of(bearing);
        }
        judge(hypothesis);
    }
}

void Search::try_elevations(int rank) {
    if (!d_response.has_elevation() || is_exhausted()) {
        return;
    }
    const bool poor = best_of(rank).imperfection() > poor_fit;
    Hypothesis& freed = propose(best_of(rank));
    for (Path& path : freed.paths) {
        path.raised = true;
    }
    judge(freed);
    for (int start = 0; poor && start < count(d_starts) && !is_exhausted(); ++start) {
        Hypothesis& hypothesis = propose(rank, start);
        add_paths(hypothesis, true);
        judge(hypothesis);
    }
}

//! Turns back each channel in turn, and fits those that then leave least unexplained.
void Search::try_inversions(int rank) {
    std::vector<std::pair<double, int>> misfits;
    for (int faults = -1; faults < faults_in(best_of(rank)) && best_of(rank).imperfection() > 2 * poor_fit;) {
        const std::vector<signed char> polarity = best_of(rank).wiring.polarity;
        faults = faults_in(best_of(rank));
        const auto inverted = [&](int n, int start) -> Hypothesis& {
            Hypothesis& hypothesis = propose(rank, start);
            hypothesis.wiring.polarity = polarity;
            hypothesis.wiring.polarity[n] = -1;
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
        for (int i = 0; i < std::min(prior::screened, count(misfits)); ++i) {
            judge(inverted(misfits[i].second, 0));
            if (d_starts[0].empty() && count(d_starts) > 1) {
                judge(inverted(misfits[i].second, count(d_starts) - 1));
            }
        }
    }
}

//! Two coherent paths can peak far from both, so the first is started from all around, if the array is small enough.
void Search::try_pairs(int rank, int level) {
    const double range = 2 * d_response.limit();
    const int places = static_cast<int>(std::ceil(3 * range / d_response.beamwidth()));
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
    for (int place = -1; place < (places <= prior::pair_starts && !d_subspace.is_crowded() ? places : 0); ++place) {
        if (const Hypothesis* hypothesis = started(place)) {
            misfits.emplace_back(misfit(*hypothesis), place);
            --d_tried;
        }
    }
    std::sort(misfits.begin(), misfits.end());
    for (int i = 0; i < std::min(prior::screened + 1, count(misfits)); ++i) {
        judge(*started(misfits[i].second));
    }
}

//! What a proposal leaves of its targets before it is fitted.
double Search::misfit(const Hypothesis& hypothesis) {
    d_fit.evaluate(hypothesis, targets_of(hypothesis.rank));
    double total = 0;
    for (int k = 0; k < d_fit.residuals().size(); ++k) {
        total += dot(d_fit.residuals()[k], d_fit.residuals()[k]);
    }
    return total;
}

//! Adds paths beyond the rank, to the best fit and to the plainest, while they come near to paying.
void Search::try_reflections(int rank) {
    const auto is_plain = [&](const Hypothesis& it) {
        return it.rank == rank && it.wiring.coupling.size() == d_starts[0].size() && !is_raised(it) &&
               faults_in(it) == 0;
    };
    const Hypothesis* best = &best_of(rank);
    const Hypothesis* plain = best_where(is_plain);
    if (best->imperfection() > poor_fit && !is_exhausted()) {
        try_pairs(rank, best->level);
    }
    for (const Hypothesis* from : {best, plain == best ? nullptr : plain}) {
        for (int misses = 0; from != nullptr && !from->is_convincing() && misses < 2 && !is_exhausted();) {
            const double last_score = from->score;
            Hypothesis& hypothesis = propose(*from);
            if (!add_path(hypothesis, false)) {
                --d_tried;
                break;
            }
            from = &judge(hypothesis);
            if (from->score >= last_score) { // two reflections may pay only together
                misses += from->imperfection() > poor_fit && from->score < last_score + prior::reflection_price ? 1 : 2;
            }
        }
    }
}

//! So far each path has strayed on its own. The leading hypotheses now learn a gain for each channel, common to all.
void Search::try_gains() {
    if (d_response.elements() > prior::most_gains || !d_known.is_final) {
        return;
    }
    const double leading = best_where([](const Hypothesis& it) { return it.rank > 0; })->score;
    for (int i = 1; i < d_tried && !is_exhausted(); ++i) {
        Hypothesis& hypothesis = d_pool[i];
        const bool simplest =
            count(hypothesis.paths) == hypothesis.rank && faults_in(hypothesis) == 0 && !is_raised(hypothesis);
        // What the paths have in common is worth more, the more of them there are.
        if (hypothesis.score < leading + prior::hopeless * (simplest ? 2 * hypothesis.rank : 1)) {
            hypothesis.wiring.log_gains.assign(d_response.elements(), 0);
            d_fit.refine(hypothesis, targets_of(hypothesis.rank));
            price(hypothesis);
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
        const bool unseen = rank >= d_subspace.rank() && rank < std::min(d_subspace.most_rank(), d_known.most_rank) &&
                            d_subspace.is_clear_of_distortion(rank);
        const bool hinted = unseen && (d_subspace.snapshots() < rank + 2 || d_subspace.significance_of(rank) > 2);
        for (const int next : {hinted || (unseen && asked) ? rank + 1 : 0, asked ? rank : 0}) {
            if (next > 0) {
                Hypothesis& hypothesis = propose(*from);
                hypothesis.rank = next;
                if ((next > rank && paths >= next) || add_path(hypothesis, false)) {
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
    if (paths < 2 || d_best.real || !d_subspace.real_targets(d_best.rank, d_real_targets)) {
        return;
    }
    const Targets& targets = d_real_targets;
    d_spare = d_best;
    d_fit.refine(d_spare, targets, 1);
    const double circular_cost = d_spare.cost;
    std::array<std::pair<double, int>, max_paths> order{};
    for (int p = 0; p < paths; ++p) {
        double power = tiny;
        Precise pseudo = 0;
        for (int k = 0; k < targets.size(); ++k) {
            power += targets.powers[k] * std::norm(d_fit.amplitude(p, k));
            pseudo += targets.powers[k] * Precise(square(d_fit.amplitude(p, k)));
        }
        d_spare.paths[p].phase = std::arg(pseudo) / 2;
        order[p] = {-std::sqrt(std::norm(pseudo)) / power, p};
    }
    std::sort(order.begin(), order.begin() + paths);
    const int waveforms = 2 * d_best.rank - targets.size();
    for (int i = 0; i < paths && d_spare.columns() > targets.size(); ++i) {
        const bool copies = -order[i].first > 1 - poor_fit;
        d_spare.paths[order[i].second].real_valued = i < waveforms || waveforms == d_best.rank || copies;
    }
    d_spare.real = true;
    d_fit.refine(d_spare, targets);
    if (d_spare.cost < circular_cost) {
        std::swap(d_best, d_spare);
    }
}

//! Lists other lobes in which a path might fit nearly as well, the likeliest first.
void Search::find_rivals(const Hypothesis& hypothesis, const Targets& targets) {
    constexpr double scan_error = 0.15; // by which the grid may miss a narrow peak
    d_rivals.clear();
    for (int p = 0; p < count(hypothesis.paths) && !is_exhausted(); ++p) {
        d_spare = hypothesis;
        d_spare.wiring.log_gains.clear();
        if (p == 0) {
            d_fit.evaluate(d_spare, targets);
            d_weights.resize(targets.size());
            for (int k = 0; k < targets.size(); ++k) {
                d_weights[k] = 0.5 / (d_fit.variance(d_spare, targets, k)[hypothesis.level]);
            }
        }
        d_spare.paths.erase(d_spare.paths.begin() + p);
        d_fit.evaluate(d_spare, targets);
        if (p == 0) {
            d_scan.aim(0);
        }
        const Path& path = hypothesis.paths[p];
        d_scan.run(d_fit.basis(), d_fit.residuals(), d_weights, path.real_valued);
        d_scan.peaks(d_peaks);
        const double highest = d_scan.best().gain;
        for (const Peak& peak : d_peaks) {
            const bool elsewhere = std::abs(d_response.gap(path.place, peak.place)) > d_response.beamwidth() / 3;
            if (elsewhere && highest - peak.gain < std::max(2 * prior::hopeless, scan_error * highest)) {
                d_rivals.push_back({1 - peak.gain / highest, p, peak});
            }
        }
    }
    std::sort(d_rivals.begin(), d_rivals.end(), [](const Rival& a, const Rival& b) { return a.behind < b.behind; });
}

void Search::try_rivals(const Hypothesis& hypothesis) {
    find_rivals(hypothesis, targets_of(hypothesis.rank));
    d_rivals.resize(std::min(count(d_rivals), 3 * count(hypothesis.paths) - 1));
    for (const Rival& rival : d_rivals) {
        if (!is_exhausted()) {
            Hypothesis& moved = propose(hypothesis);
            moved.paths[rival.path].place = rival.peak.place;
            moved.paths[rival.path].phase = rival.peak.phase;
            judge(moved);
        }
    }
}

void Search::track(int steps) {
    const int rank = std::min(d_subspace.rank_above(d_known.least_power), d_known.most_rank);
    const bool was_crowded = !d_best.real && d_best.columns() < 2 * count(d_best.paths);
    const bool afresh = (rank != d_seen_rank && rank != d_best.rank) || d_seen_rank < 0 ||
                        d_best.rank > d_subspace.most_rank() || d_best.columns() > 2 * count(d_subspace.rows()) - 2 ||
                        (was_crowded != d_subspace.is_crowded() && d_best.rank > 0);
    d_seen_rank = rank;
    if (afresh) {
        d_tried = 0;
        Hypothesis& hypothesis = propose(rank, 0);
        add_paths(hypothesis);
        std::swap(d_best, hypothesis);
        d_searched = d_explored = false;
    }
    if (d_best.paths.empty()) {
        return;
    }
    const int real_rank = d_real_targets.size();
    if (d_best.real && !(d_subspace.real_targets(d_best.rank, d_real_targets) && d_real_targets.size() == real_rank)) {
        d_best.real = false;
        for (Path& path : d_best.paths) {
            path.real_valued = false;
        }
    }
    d_fit.refine(d_best, targets(), afresh ? std::max(steps, prior::most_steps / 2) : steps);
    try_real_valued();
    if (!d_known.is_final && !d_explored && d_best.imperfection() > 2 * poor_fit) { // it would mislead the cleaning
        search();
    }
}

bool Search::confirm() {
    const int paths = count(d_best.paths);
    if (paths < d_settings.sources) {
        return false;
    }
    const int rank = d_subspace.rank();
    if (d_best.rank >= rank && d_best.rank < d_subspace.most_rank() &&
        d_subspace.significance_of(d_best.rank) > prior::faint_price - prior::emitter_price) {
        return false;
    }
    if (paths == 0) {
        return rank == 0 && d_subspace.snapshots() > 2;
    }
    const auto is_vague = [&](const Path& path) {
        return path.variance[d_best.level] > square(d_response.beamwidth() / 8);
    };
    if (d_searched) {
        return d_best.rank <= rank &&
               d_best.cost < d_searched_cost + prior::hopeless + std::sqrt(2.0 * std::max(d_best.freedom, 0)) &&
               d_posterior.is_sure() && std::none_of(d_best.paths.begin(), d_best.paths.end(), is_vague);
    }
    if (!d_best.is_convincing() || d_best.rank != rank || paths > rank ||
        d_best.cost > -paths * (prior::emitter_price + prior::hopeless)) {
        return false;
    }
    find_rivals(d_best, targets());
    if (!d_rivals.empty()) {
        return false;
    }
    d_best.score = d_best.cost;
    d_posterior.begin(d_best);
    d_posterior.add(d_best);
    d_posterior.end();
    d_searched = true;
    d_searched_cost = d_best.cost;
    return true;
}

//! Frames from one bearing share their errors, so each counts for less than the one before.
void Search::learn(ArrayMemory& memory) const {
    if (!d_response.has_kappa() || d_best.paths.empty()) {
        return;
    }
    const double turns = d_response.degrees(d_best.paths[0].place) / 360 + 1;
    int& visits = memory.visits[static_cast<int>(turns * ArrayMemory::sectors) % ArrayMemory::sectors];
    visits = std::min(visits + 1, prior::sample_size);
    const double share = 1.0 / visits;
    const double odds = d_posterior.coupling_log_odds() - (d_uncoupled_price - d_coupled_price);
    if (d_posterior.has_weighed_coupling()) {
        memory.log_odds = std::clamp(memory.log_odds + share * odds, -prior::surest_coupling, prior::surest_coupling);
    }
    if (!d_best.wiring.coupling.empty()) {
        const double before = 1 / d_coupling.variance;
        const double after = 1 / d_best.coupling_variance;
        const double precision = before + share * std::max(after - before, 0.0);
        memory.kappa = d_coupling.mean + (d_best.wiring.coupling[0] - d_coupling.mean) * (share * after / precision);
        memory.precision = std::min(precision, 1 / square(prior::least_kappa_spread));
    }
}

} // namespace gr::sbldoa::SBLDOA_BUILD
