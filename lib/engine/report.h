// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// Turns the answer into an estimate in the caller's units, and separates its waveforms.

#pragma once

#include "alternation.h"

namespace gr::sbldoa::SBLDOA_BUILD {

class Report {
public:
    Report(const Settings& settings, Alternation& solved) : d_settings(settings), d_solved(solved) {}

    void write(Estimate& estimate);

    //! After write(): the path nearest each bearing, or a beam towards it if none is near, in the bearings' order.
    void separate(const std::vector<double>& bearings, Separation& separation);

private:
    void write_channels(Estimate& estimate) const;
    [[nodiscard]] bool hides_a_signal() const;
    [[nodiscard]] Estimate::Emitter describe(const Paths::Entry& entry) const;
    [[nodiscard]] Estimate::Emitter guess(double bearing) const;
    [[nodiscard]] double decibels(double power) const;
    [[nodiscard]] std::vector<int> match(const std::vector<double>& bearings) const;
    [[nodiscard]] std::vector<double> reliances(const Mixing& mixing) const;

    const Settings& d_settings;
    Alternation& d_solved;
    Mixing d_mixing;
};

} // namespace gr::sbldoa::SBLDOA_BUILD
