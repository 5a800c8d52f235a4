// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// Owns the parts, hands each those that it needs, and gives their answer in the caller's terms.

#pragma once

#include "../engine.h"
#include "alternation.h"

namespace gr::sbldoa::SBLDOA_BUILD {

class Assembly final : public Engine {
public:
    explicit Assembly(Settings settings) : d_settings(std::move(settings)) {}

    void solve(const Samples& samples, int thinning, ArrayMemory* memory, Estimate& estimate) override;
    Estimate explain(const std::vector<Precise>& covariance, double snapshots, const TileSamples& tiles,
                     ArrayMemory& memory) override;
    Separation separate(const std::vector<double>& bearings) override;
    std::vector<Precise> differentiate(double place, double height, const std::vector<Precise>& coupling) override;
    [[nodiscard]] std::vector<double> costs() const override;
    void forget() override { d_resumes_left = 0; }

private:
    //! Some columns of the mixing, and what turns their waveform into the wave at position (0, 0).
    struct Beam {
        int column, width;
        Precise scale;
    };

    void finish(ArrayMemory* memory, Estimate& estimate);
    void report(Estimate& estimate);
    void report_channels(Estimate& estimate) const;
    //! After report(): one of the answer's paths, and a bearing where it has none.
    [[nodiscard]] Estimate::Emitter describe(const Paths::Entry& entry) const;
    [[nodiscard]] Estimate::Emitter guess(double bearing) const;
    [[nodiscard]] double decibels(double power) const;
    [[nodiscard]] std::vector<int> match(const std::vector<double>& bearings) const;
    void sweep_along(const std::vector<Beam>& beams, Separation& separation);

    Settings d_settings;
    Response d_response{d_settings.antennas};
    Frame d_frame{d_settings};
    Tiles d_tiles;
    Subspace d_subspace{d_settings};
    CouplingBelief d_coupling{d_settings.antennas, d_response};
    Fit d_fit{d_response, d_subspace, d_coupling};
    Search d_search{d_settings, d_response, d_subspace, d_coupling, d_fit};
    Paths d_paths{d_response, d_subspace, d_fit, d_tiles};
    Alternation d_alternation{d_settings, d_frame, d_tiles, d_subspace, d_search, d_paths};
    Sweep d_sweep{d_frame}; //!< for separating, so that a stream's own keeps its state
    Mixing d_mixing;
    int d_resumes_left = 0;
};

} // namespace gr::sbldoa::SBLDOA_BUILD
