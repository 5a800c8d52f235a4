// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// The paper's alternation between the signal and the impulses, with one job for each half: clean the samples, then
// explain their covariance. A long frame is cleaned in one pass that needs no paths, and a short one by the sweep.

#pragma once

#include "clean/pass.h"
#include "explain/paths.h"
#include "explain/search.h"

namespace gr::sbldoa::SBLDOA_BUILD {

//! Leaves its answer in the `Search` and the `Subspace` that it is given.
class Alternation {
public:
    Alternation(const Settings& settings, Frame& frame, Tiles& tiles, Subspace& subspace, Search& search, Paths& paths)
        : d_settings(settings),
          d_frame(frame),
          d_tiles(tiles),
          d_subspace(subspace),
          d_search(search),
          d_paths(paths),
          d_pass(frame),
          d_sweep(frame) {}

    //! With `resumes`, starts from the frame before.
    void solve(const Samples& samples, int thinning, const Context& context, bool resumes);
    void explain(const std::vector<Precise>& covariance, double snapshots, const TileSamples& given,
                 const Context& context);

    //! The amplitude in the caller's units that 1 stands for here is 2 to this power.
    [[nodiscard]] int exponent() const { return d_exponent; }
    [[nodiscard]] bool is_empty() const { return d_empty; }
    //! What the covariance was taken from, if this class has seen it.
    [[nodiscard]] const Snapshots* samples() const { return d_samples; }
    [[nodiscard]] bool is_impulsive() const { return d_swept || (d_samples != nullptr && d_pass.is_impulsive()); }
    [[nodiscard]] double outlier_fraction() const {
        return d_samples == nullptr ? 0 : d_swept ? d_sweep.outlier_fraction() : d_pass.outlier_fraction();
    }
    [[nodiscard]] double noise_floor() const { return d_swept ? d_sweep.noise_floor() : d_subspace.noise(); }
    //! Of the constants that were taken out, summed over the channels.
    [[nodiscard]] double offset_power() const;
    //! The scale and the tail of Student-t noise.
    [[nodiscard]] std::pair<double, double> noise() const {
        return d_swept ? std::pair(d_sweep.noise(), d_sweep.tail())
                       : std::pair(d_subspace.noise(), is_impulsive() ? prior::first_tail : prior::lightest_tail);
    }

private:
    void alternate(const Samples& samples, int thinning, const Context& context, bool resumes);
    bool offset_is_carrier();
    void find_waveforms(Cleaned& samples, bool with_spectrum);
    void clean(double rescale);
    void sweep(bool warm, double rescale);
    bool resume_sweep(double rescale);
    void begin_sweep();
    double run_sweep(int round);
    void predict_paths();
    void predict(double residual);
    [[nodiscard]] bool has_settled(double noise_change);
    void conclude();
    [[nodiscard]] int elements() const { return count(d_settings.antennas.positions); }
    [[nodiscard]] bool is_short() const { return d_frame.samples().present < prior::short_frame; }

    const Settings& d_settings;
    Frame& d_frame;
    Tiles& d_tiles;
    Subspace& d_subspace;
    Search& d_search;
    Paths& d_paths;
    Pass d_pass;
    Sweep d_sweep;
    Context d_context;
    Moments d_moments;
    Beams d_beams;
    Columns d_directions;
    Mixing d_mixing, d_last_mixing;
    SignalSpace d_space;
    Basis d_last_basis;
    const Snapshots* d_samples = nullptr;
    double d_oversampling = 1;
    double d_work = 0; //!< multiplications that cleaning this frame has taken
    int d_exponent = 0;
    bool d_empty = true;
    bool d_keeps_dc = false;
    bool d_passed = false, d_swept = false; //!< how the last frame was cleaned
    bool d_resumed = false;
    bool d_had_offset = false;
    std::vector<Precise> d_last_offset;
};

} // namespace gr::sbldoa::SBLDOA_BUILD
