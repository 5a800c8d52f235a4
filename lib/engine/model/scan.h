// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// Tries a wave from each of a grid of places against what some paths leave unexplained.

#pragma once

#include "response.h"

namespace gr::sbldoa::SBLDOA_BUILD {

struct Peak {
    double place = 0;
    double gain = 0;   //!< the weighted energy that a path there would explain
    double phase = 0;  //!< that of the best real-valued path
    double second = 0; //!< what its quadrature would add
};

class Scan {
public:
    explicit Scan(Response& response);

    //! Takes the response as it now stands, for waves from this height.
    void aim(double height);

    //! Scans for a path to add to `basis`. The `residuals` lie outside that already.
    void run(const Basis& basis, const Columns& residuals, const std::vector<double>& weights, bool real_valued);

    [[nodiscard]] Peak best() const;
    //! Every local maximum.
    void peaks(std::vector<Peak>& found) const;
    //! The largest squared correlation of two plane waves that lie over a beamwidth apart; 1 if that is too much work.
    [[nodiscard]] double sidelobe();
    [[nodiscard]] int points() const { return d_points; }

private:
    void tabulate(double height, std::vector<Phasors>& waves);
    [[nodiscard]] Peak peak_at(int point) const;
    [[nodiscard]] float gain_at(int point) const;
    [[nodiscard]] double place_at(double point) const { return point * d_step - d_response.limit(); }

    Response& d_response;
    int d_points;
    double d_step;
    bool d_real_valued = false;
    std::optional<double> d_sidelobe;
    Columns d_work;
    //! Per vector of places, one entry for each element.
    std::vector<Phasors> d_waves, d_responses;
    std::vector<std::pair<double, std::vector<Phasors>>> d_raised_waves;
    std::vector<Lanes> d_lengths, d_gains, d_seconds;
    std::vector<Phasors> d_axes;
};

} // namespace gr::sbldoa::SBLDOA_BUILD
