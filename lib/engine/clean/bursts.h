// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// Loud snapshots that are signals and no impulses: those that come in a run, and sparks that keep coming from one
// direction. The cleaning spares them.

#pragma once

#include "../model/frame.h"

namespace gr::sbldoa::SBLDOA_BUILD {

class Bursts {
public:
    //! `knee` is the power from which the frame's samples would be limited.
    void find(const Snapshots& samples, float knee);

    [[nodiscard]] bool any() const { return d_any; }
    //! For each snapshot of a block, a knee above its burst, or zero.
    [[nodiscard]] Lanes knee(int block) const { return d_any ? d_knees[block] : Lanes{}; }

private:
    void find_runs(float loud);
    void find_sparks(const Snapshots& samples, float loud);
    void spare(int block, Lanes power);

    bool d_any = false;
    std::vector<Lanes> d_powers, d_knees;
    std::vector<float> d_counts;
    std::vector<int> d_loud, d_sparks;
    Columns d_directions;
};

} // namespace gr::sbldoa::SBLDOA_BUILD
