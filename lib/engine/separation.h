// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// Separates the waveforms of a frame that has been solved.

#pragma once

#include "report.h"

namespace gr::sbldoa::SBLDOA_BUILD {

class Separator {
public:
    Separator(Response& response, Frame& frame, const Subspace& subspace, const Alternation& solved,
              const Search& search, Paths& paths, Report& report)
        : d_response(response),
          d_frame(frame),
          d_subspace(subspace),
          d_solved(solved),
          d_search(search),
          d_paths(paths),
          d_report(report),
          d_sweep(frame) {}

    //! The path nearest each bearing, or a beam towards it if none is near, in the bearings' order.
    void separate(const std::vector<double>& bearings, Separation& separation);

private:
    //! Some columns of the mixing, and what turns their waveform into the wave at position (0, 0).
    struct Beam {
        int column, width;
        Precise scale;
    };

    [[nodiscard]] std::vector<int> match(const std::vector<double>& bearings) const;
    [[nodiscard]] std::vector<double> reliances(const Mixing& mixing) const;
    void sweep_along(const std::vector<Beam>& beams, Separation& separation);

    Response& d_response;
    const Frame& d_frame;
    const Subspace& d_subspace;
    const Alternation& d_solved;
    const Search& d_search;
    Paths& d_paths;
    Report& d_report;
    Sweep d_sweep;
    Mixing d_mixing;
};

} // namespace gr::sbldoa::SBLDOA_BUILD
