// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// Turns the answer into an estimate in the caller's units.

#pragma once

#include "alternation.h"

namespace gr::sbldoa::SBLDOA_BUILD {

class Report {
public:
    Report(const Settings& settings, Alternation& solved) : d_settings(settings), d_solved(solved) {}

    void write(Estimate& estimate);

    //! After write(): one of the answer's paths, and a bearing where it has none.
    [[nodiscard]] Estimate::Emitter describe(const Paths::Entry& entry) const;
    [[nodiscard]] Estimate::Emitter guess(double bearing) const;

private:
    void write_channels(Estimate& estimate) const;
    [[nodiscard]] bool hides_a_signal() const;
    [[nodiscard]] double decibels(double power) const;

    const Settings& d_settings;
    Alternation& d_solved;
};

} // namespace gr::sbldoa::SBLDOA_BUILD
