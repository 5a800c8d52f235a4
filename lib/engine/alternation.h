// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// The paper's alternation between the signal and the impulses, with one job for each half: clean the samples, then
// explain their covariance. Gaussian noise needs no cleaning, so such a frame costs one pass.

#pragma once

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
    //! The sweep that cleaned those, or null if they needed none.
    [[nodiscard]] const Sweep* cleaning() const { return was_cleaned() ? &d_sweep : nullptr; }

private:
    void alternate(const Samples& samples, int thinning, const Context& context, bool resumes);
    bool offset_is_carrier();
    void measure(const Snapshots& samples, double scale, bool with_spectrum);
    bool is_gaussian();
    void clean(bool warm, double rescale);
    bool resume_sweep(double rescale);
    void begin_sweep();
    double run_sweep(int round);
    void predict_paths();
    void predict(double residual);
    [[nodiscard]] bool has_settled(double noise_change);
    void conclude();
    [[nodiscard]] bool was_cleaned() const { return d_samples == &d_sweep.cleaned(); }
    [[nodiscard]] int elements() const { return count(d_settings.antennas.positions); }
    [[nodiscard]] bool is_short() const { return d_frame.samples().present < prior::short_frame; }

    const Settings& d_settings;
    Frame& d_frame;
    Tiles& d_tiles;
    Subspace& d_subspace;
    Search& d_search;
    Paths& d_paths;
    Sweep d_sweep;
    Context d_context;
    Moments d_moments;
    Beams d_beams;
    Columns d_directions, d_eigenbeams;
    std::vector<double> d_kurtoses;
    Mixing d_mixing, d_last_mixing;
    SignalSpace d_space;
    Basis d_last_basis;
    const Snapshots* d_samples = nullptr;
    double d_oversampling = 1;
    double d_work = 0; //!< multiplications that cleaning this frame has taken
    int d_exponent = 0;
    bool d_empty = true;
    bool d_keeps_dc = false;
    bool d_resumed = false;
    bool d_had_offset = false;
    std::vector<Precise> d_last_offset;
};

} // namespace gr::sbldoa::SBLDOA_BUILD
