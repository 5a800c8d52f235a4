// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// What all the hypotheses together, each weighted by its evidence, say of the one that is reported.

#pragma once

#include "hypothesis.h"

#include <deque>

namespace gr::sbldoa::SBLDOA_BUILD {

class Posterior {
public:
    explicit Posterior(const Response& response) : d_response(response) {}

    //! Weighs the first `tried` of some hypotheses. If there are none, the reported one stands alone.
    void weigh(const Hypothesis& reported, const std::deque<Hypothesis>& pool, int tried);

    //! The standard error of a path's place. `reported` may have been fitted again since, to a later frame.
    [[nodiscard]] double place_std(const Hypothesis& reported, int path) const;
    //! Whether a path is more likely there than not.
    [[nodiscard]] bool exists(int path) const { return d_present[path] > d_total / 2; }
    //! Whether a channel's fault is beyond reasonable doubt.
    [[nodiscard]] bool is_faulty(int element) const { return d_faulty[element] > prior::named_fault * d_total; }
    //! Whether the reported hypothesis can stand for all of them in the next frame.
    [[nodiscard]] bool is_sure() const { return d_sure; }
    //! Of coupling against none, if hypotheses with paths were weighed.
    [[nodiscard]] std::optional<double> coupling_log_odds() const;

private:
    struct Component {
        double weight, offset, variance;
        [[nodiscard]] double moment() const { return square(offset) + variance; }
    };

    void add(const Hypothesis& hypothesis, const Hypothesis& answer);
    void add_levels(const Hypothesis& hypothesis, const Path& path, double offset, double weight,
                    std::vector<Component>& to) const;
    [[nodiscard]] static double spread(std::vector<Component>& components);
    [[nodiscard]] double own_spread(const Hypothesis& hypothesis, int path) const;

    const Response& d_response;
    std::array<std::vector<Component>, max_paths> d_components;
    mutable std::vector<Component> d_own;
    std::array<double, max_paths> d_present{}, d_widening{};
    std::vector<double> d_faulty;
    double d_total = 0, d_coupled = 0, d_uncoupled = 0;
    bool d_sure = false;
};

} // namespace gr::sbldoa::SBLDOA_BUILD
