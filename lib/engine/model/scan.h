// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// Tries a wave from each of a grid of directions against what some paths leave unexplained.

#pragma once

#include "frame.h"
#include "response.h"

namespace gr::sbldoa::SBLDOA_BUILD {

struct Peak : Direction {
    double gain = 0;   //!< the weighted energy that a path there would explain
    double phase = 0;  //!< that of the best real-valued path
    double second = 0; //!< what its quadrature would add
};

class Scan {
public:
    explicit Scan(Response& response);

    //! Searches the whole disc of direction cosines, and keeps the raised directions that lie best in the span of some
    //! whitened vectors. A small array keeps them all. Returns the multiplications that it took.
    double choose_raised(const Columns& span, const std::vector<Lanes>& whitening);
    //! Takes the response as it now stands, for waves along the plane, and perhaps from the raised directions too.
    void aim(bool with_raised);

    //! Scans for a path to add to `basis`. The `residuals` lie outside that already.
    void run(const Basis& basis, const Columns& residuals, const std::vector<double>& weights, bool real_valued);

    [[nodiscard]] Peak best() const;
    //! The highest point of every lobe.
    void peaks(std::vector<Peak>& found) const;
    //! The largest squared correlation of two plane waves that lie over a beamwidth apart; 1 if that is too much work.
    [[nodiscard]] double sidelobe();
    [[nodiscard]] int points() const { return count(d_lengths) * lane_count; }

private:
    void tabulate(int first);
    std::vector<Lanes> map_disc(const Columns& span, const std::vector<Lanes>& whitening, int side);
    void keep_best(const std::vector<Lanes>& gains, int side);
    [[nodiscard]] Peak peak_at(int point) const;
    [[nodiscard]] float gain_at(int point) const;
    [[nodiscard]] double place_at(double point) const { return point * d_step - d_response.limit(); }

    Response& d_response;
    int d_points; //!< along the plane. The raised ones follow.
    double d_step;
    bool d_real_valued = false;
    std::optional<double> d_sidelobe;
    Columns d_work;
    Snapshots d_waves, d_responses; //!< with a snapshot for each point
    std::vector<Direction> d_raised;
    bool d_has_whole_disc = false;
    std::vector<Lanes> d_lengths, d_gains, d_seconds;
    std::vector<Phasors> d_axes;
};

} // namespace gr::sbldoa::SBLDOA_BUILD
