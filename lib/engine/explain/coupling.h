// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// What is believed of the antennas' coupling before a frame, and what a stream learns of it.

#pragma once

#include "hypothesis.h"

namespace gr::sbldoa::SBLDOA_BUILD {

class CouplingBelief {
public:
    CouplingBelief(const Antennas& antennas, const Response& response)
        : d_stated(antennas.kappa), d_response(response) {}

    //! Starts from what a stream has shown so far, or from the priors if `memory` is null.
    void recall(const ArrayMemory* memory);

    //! The prior of each coefficient, whose real and imaginary parts each have the variance.
    [[nodiscard]] Precise mean(const ArrayState& array) const { return array.relearns ? prior::kappa : d_mean; }
    [[nodiscard]] double variance(const ArrayState& array) const {
        return array.relearns ? square(prior::kappa_spread) : d_variance;
    }
    [[nodiscard]] double penalty(const ArrayState& array) const;
    //! Whether a start doubts what the stream has learnt, which multipath may have taught it.
    [[nodiscard]] bool relearns(int start) const {
        return d_learnt && start >= count(d_starts) - count(prior::kappa_starts);
    }
    //! Couplings to start a fit from, the likeliest first. An empty one stands for antennas that do not couple.
    [[nodiscard]] const std::vector<std::vector<Precise>>& starts() const { return d_starts; }

    //! Adds a frame's answer, with the posterior's `log_odds` of coupling if a search has weighed them.
    void learn(const Hypothesis& answer, std::optional<double> log_odds, ArrayMemory& memory) const;

private:
    std::optional<Precise> d_stated;
    const Response& d_response;
    Precise d_mean;
    bool d_learnt = false;
    double d_variance = 1, d_log_odds = 0, d_coupled_penalty = 0;
    std::vector<std::vector<Precise>> d_starts;
};

} // namespace gr::sbldoa::SBLDOA_BUILD
