// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// One account of a covariance: which waveforms are emitters, by which paths they come, and what the array is like.

#pragma once

#include "../model/response.h"
#include "../simd/levels.h"

namespace gr::sbldoa::SBLDOA_BUILD {

struct Path : Direction {
    bool raised = false;      //!< whether its height is free
    bool real_valued = false; //!< whether its waveform is real, behind `phase`
    double phase = 0;

    // Left by the fit, under each imperfection: where it would lie, less `place`, and with what variance.
    Levels shift, variance;
    double height_variance = 0;

    [[nodiscard]] int width() const { return real_valued ? 1 : 2; }
};

struct Hypothesis {
    int rank = 0;      //!< eigenvectors that the paths explain; any others are artefacts
    bool real = false; //!< whether it is fitted to real eigenvectors
    std::vector<Path> paths;
    ArrayState array;

    // Left by the fit.
    Levels costs;    //!< -ln of the evidence under each imperfection, against eigenvectors that point anywhere
    int level = 0;   //!< the likeliest imperfection
    double cost = 0; //!< -ln of the evidence over all of them
    double coupling_variance = 0;
    int freedom = 0;            //!< real dimensions of the misfit that no parameter took up
    bool within_chance = false; //!< whether noise alone explains the misfit

    double score = 0; //!< the cost, and the penalty of everything that it supposes

    [[nodiscard]] int columns() const {
        int total = 0;
        for (const Path& path : paths) {
            total += path.width();
        }
        return total;
    }

    [[nodiscard]] int faults() const {
        return count(array.polarity) - static_cast<int>(std::count(array.polarity.begin(), array.polarity.end(), 1));
    }

    [[nodiscard]] bool is_raised() const {
        return std::any_of(paths.begin(), paths.end(), [](const Path& path) { return path.raised; });
    }

    //! The rms error of the channels that the likeliest imperfection supposes.
    [[nodiscard]] double imperfection() const {
        const auto& it = prior::imperfections[level];
        return std::sqrt(square(it.phase) + square(it.amplitude) + square(it.stray));
    }

    [[nodiscard]] bool is_convincing() const {
        return within_chance && cost < 0 && freedom >= prior::convincing_freedom;
    }
};

} // namespace gr::sbldoa::SBLDOA_BUILD
