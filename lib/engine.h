// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// The numerics under engine/ are compiled once for each instruction set, each time into a namespace
// of its own. This is all that the rest of the library sees of them.

#pragma once

#include <gnuradio/sbldoa/solver.h>

namespace gr::sbldoa {

//! Holds the workspace for one frame at a time, so that an ordinary frame allocates nothing.
class Engine {
public:
    Engine() = default;
    virtual ~Engine() = default;
    Engine(const Engine&) = delete;
    Engine(Engine&&) = delete;
    Engine& operator=(const Engine&) = delete;
    Engine& operator=(Engine&&) = delete;

    //! Uses every `thinning`-th block of snapshots. `memory` may be null.
    virtual void solve(const Samples& samples, int thinning, ArrayMemory* memory, Estimate& estimate) = 0;
    virtual Estimate explain(const std::vector<Precise>& covariance, double snapshots, const TileSamples& tiles,
                             ArrayMemory& memory) = 0;
    //! The path nearest each bearing, or a beam towards it if none is near, in the frame that was solved last.
    virtual Separation separate(const std::vector<double>& bearings) = 0;

    virtual std::vector<Precise> differentiate(double place, double height, const std::vector<Precise>& coupling) = 0;
    //! Of the last answer.
    [[nodiscard]] virtual std::vector<double> costs() const = 0;

    //! Stops the next frame from starting where the last one ended.
    virtual void forget() = 0;
};

namespace baseline {
std::unique_ptr<Engine> make_engine(const Settings& settings);
}
namespace avx2 {
std::unique_ptr<Engine> make_engine(const Settings& settings);
}
namespace avx512 {
std::unique_ptr<Engine> make_engine(const Settings& settings);
}

} // namespace gr::sbldoa
