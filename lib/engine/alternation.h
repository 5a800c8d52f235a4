// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// The paper's alternation between the signal and the impulses, with one job for each half: clean the samples, then
// explain their covariance. Gaussian noise needs no cleaning, so such a frame costs one pass.

#pragma once

#include "explain/paths.h"
#include "explain/search.h"

namespace gr::sbldoa::SBLDOA_BUILD {

class Alternation {
public:
    explicit Alternation(const Settings& settings);

    //! With `resumes`, starts from the frame before.
    void solve(const Samples& samples, int thinning, const Context& context, bool resumes);
    void explain(const std::vector<Precise>& covariance, double snapshots, const TileSamples& given,
                 const Context& context);

    //! The amplitude in the caller's units that 1 stands for here is 2 to this power.
    [[nodiscard]] int exponent() const { return d_exponent; }
    [[nodiscard]] bool is_empty() const { return d_empty; }
    //! What the covariance was taken from, if this class has seen it.
    [[nodiscard]] const Snapshots* samples() const { return d_samples; }
    [[nodiscard]] bool was_cleaned() const { return d_samples == &sweep.cleaned(); }

    Response response;
    Frame frame;
    Sweep sweep;
    Tiles tiles;
    Subspace subspace;
    CouplingBelief coupling;
    Fit fit;
    Search search;
    Paths paths;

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
    [[nodiscard]] bool is_short() const { return frame.samples().present < prior::short_frame; }

    const Settings& d_settings;
    Context d_context;
    Moments d_moments;
    Beams d_beams;
    Columns d_directions, d_eigenbeams;
    Mixing d_mixing, d_last_mixing;
    Targets d_targets;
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
