// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// Separates the waveforms of a frame that has been solved.

#pragma once

#include "report.h"

namespace gr::sbldoa::SBLDOA_BUILD {

class Separator {
public:
    Separator(Alternation& solved, Report& report) : d_solved(solved), d_report(report) {}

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

    Alternation& d_solved;
    Report& d_report;
    Mixing d_mixing;
};

} // namespace gr::sbldoa::SBLDOA_BUILD
