// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

#include "posterior.h"

namespace gr::sbldoa::SBLDOA_BUILD {
namespace {

int nearest(const Response& response, const std::vector<Path>& paths, double place) {
    const auto nearer = [&](const Path& a, const Path& b) {
        return std::abs(response.gap(place, a.place)) < std::abs(response.gap(place, b.place));
    };
    return static_cast<int>(std::min_element(paths.begin(), paths.end(), nearer) - paths.begin());
}

} // namespace

void Posterior::weigh(const Hypothesis& reported, const std::deque<Hypothesis>& pool, int tried) {
    for (int p = 0; p < count(reported.paths); ++p) {
        d_components[p].clear();
    }
    d_present.fill(0);
    d_faulty.assign(d_response.elements(), 0);
    d_total = d_coupled = d_uncoupled = 0;
    for (int i = 0; i < std::max(tried, 1); ++i) {
        add(tried > 0 ? pool[i] : reported, reported);
    }
    d_sure = true;
    for (int p = 0; p < count(reported.paths); ++p) {
        const double all = spread(d_components[p]);
        d_widening[p] = all / own_spread(reported, p);
        d_sure = d_sure && exists(p) && all < prior::sure_place * d_response.beamwidth();
    }
}

void Posterior::add_levels(const Hypothesis& hypothesis, const Path& path, double offset, double weight,
                           std::vector<Component>& to) const {
    for (int level = 0; level < level_count; ++level) {
        if (const double behind = hypothesis.costs[level] - hypothesis.cost; behind < prior::pruning_margin) {
            const double pull = prior::stray_pull * square(prior::imperfections[level].stray) * d_response.beamwidth();
            to.push_back({weight * std::exp(static_cast<float>(-behind)), offset + path.shift[level],
                          path.variance[level] + square(pull)});
        }
    }
}

void Posterior::add(const Hypothesis& hypothesis, const Hypothesis& answer) {
    constexpr double largest_log = 300;
    const double weight = std::exp(std::min(answer.score - hypothesis.score, largest_log));
    const auto& reported = answer.paths;
    d_total += weight;
    if (hypothesis.paths.empty()) {
        return;
    }
    (hypothesis.array.coupling.empty() ? d_uncoupled : d_coupled) += weight;
    for (int n = 0; n < d_response.elements(); ++n) {
        d_faulty[n] += hypothesis.array.polarity[n] == answer.array.polarity[n] ? weight : 0;
    }
    const auto ordinary = [](const Hypothesis& it) { return it.score - it.cost + it.costs[prior::ordinary_level]; };
    // A lone path can fit well by an accident of the channels' errors. A second path would show those.
    const bool may_be_luck = count(reported) == 1 && answer.level < prior::ordinary_level;
    const double rivalry = may_be_luck ? std::exp(std::min(ordinary(answer) - ordinary(hypothesis), 0.0)) : 0;
    for (int p = 0; p < count(reported); ++p) {
        const Path& twin = hypothesis.paths[nearest(d_response, hypothesis.paths, reported[p].place)];
        if (count(hypothesis.paths) >= count(reported) || nearest(d_response, reported, twin.place) == p) {
            d_present[p] += weight;
            const double gap = d_response.gap(reported[p].place, twin.place);
            const double share = std::abs(gap) > d_response.beamwidth() ? std::max(weight, rivalry) : weight;
            if (share > std::exp(-prior::pruning_margin)) {
                add_levels(hypothesis, twin, gap, share, d_components[p]);
            }
        }
    }
}

//! The rms error of a mixture without its widest few per cent. Twice that reaches every centre that remains.
double Posterior::spread(std::vector<Component>& components) {
    std::sort(components.begin(), components.end(),
              [](const auto& a, const auto& b) { return a.moment() < b.moment(); });
    double total = 0;
    for (const Component& component : components) {
        total += component.weight;
    }
    double left = prior::coverage * total;
    double moment = 0;
    double farthest = 0;
    for (auto component = components.begin(); component != components.end() && left > 0; ++component) {
        moment += std::min(component->weight, left) * component->moment();
        farthest = std::max(farthest, std::abs(component->offset));
        left -= component->weight;
    }
    return std::max(std::sqrt(moment / (prior::coverage * total + tiny) + tiny), farthest / prior::reach);
}

double Posterior::own_spread(const Hypothesis& hypothesis, int path) const {
    d_own.clear();
    add_levels(hypothesis, hypothesis.paths[path], 0, 1, d_own);
    return spread(d_own);
}

double Posterior::place_std(const Hypothesis& reported, int path) const {
    return own_spread(reported, path) * d_widening[path];
}

std::optional<double> Posterior::coupling_log_odds() const {
    if (!(d_coupled + d_uncoupled > 0)) {
        return std::nullopt;
    }
    const double least = std::exp(-2 * prior::surest_coupling) * (d_coupled + d_uncoupled);
    return std::log((d_coupled + least) / (d_uncoupled + least));
}

} // namespace gr::sbldoa::SBLDOA_BUILD
