// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// Many frames in one call, with the answers packed for Python's sbldoa.Results.

#pragma once

#include <gnuradio/sbldoa/solver.h>

#include <cstdint>
#include <functional>

namespace gr::sbldoa {

struct Frames {
    Samples first;
    std::ptrdiff_t count = 1;
    std::ptrdiff_t stride = 0; //!< bytes from one frame to the next
    //! Run by the calling thread between frames, about ten times a second. It may throw to end the batch.
    std::function<void()> poll = [] {};
};

//! Frame i takes values[edges[i]] up to values[edges[i + 1]], in the order that core/estimation/result.py gives.
struct Packed {
    std::vector<double> values;
    std::vector<std::int64_t> edges{0};
};

void append(const Estimate& estimate, Packed& packed);

//! Solves each frame on its own. The answers do not depend on `threads`.
Packed solve_each(Solver& solver, const Frames& frames, int threads);

//! Solves a stream's next frames in order.
Packed follow(Solver& solver, ArrayMemory& memory, const Frames& frames);

} // namespace gr::sbldoa
