// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// Turns the answer into an estimate in the caller's units.

#pragma once

#include "alternation.h"

namespace gr::sbldoa::SBLDOA_BUILD {

class Report {
public:
    Report(const Settings& settings, const Response& response, const Frame& frame, const Subspace& subspace,
           const Alternation& solved, Search& search, Paths& paths)
        : d_settings(settings),
          d_response(response),
          d_frame(frame),
          d_subspace(subspace),
          d_solved(solved),
          d_search(search),
          d_paths(paths) {}

    void write(Estimate& estimate);

    //! After write(): one of the answer's paths, and a bearing where it has none.
    [[nodiscard]] Estimate::Emitter describe(const Paths::Entry& entry) const;
    [[nodiscard]] Estimate::Emitter guess(double bearing) const;

private:
    void write_channels(Estimate& estimate) const;
    [[nodiscard]] bool hides_a_signal() const;
    [[nodiscard]] double decibels(double power) const;

    const Settings& d_settings;
    const Response& d_response;
    const Frame& d_frame;
    const Subspace& d_subspace;
    const Alternation& d_solved;
    Search& d_search;
    Paths& d_paths;
};

} // namespace gr::sbldoa::SBLDOA_BUILD
