// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// The pass over a long frame, which takes the impulses out while it sums the covariance.
//
// It measures each snapshot x against an earlier covariance R, by the distance x^H R^-1 x. The sample that the others
// predict worst gives way to their prediction if it lies too far out, and the distance that is then left sets the
// snapshot's weight. That is one step of a Student-t estimate of R, and on a stream one step is enough.

#pragma once

#include "moments.h"

namespace gr::sbldoa::SBLDOA_BUILD {

class Pass {
public:
    explicit Pass(const Frame& frame) : d_frame(frame) {}

    //! Passes until the covariance has settled, and leaves it in `moments`. Starts from the last frame's, whose
    //! amplitudes are to be multiplied by `rescale`, unless that is zero.
    void run(Moments& moments, double rescale);

    [[nodiscard]] Cleaned& cleaned() { return d_cleaned; }
    //! Whether more snapshots lay far out than Gaussian noise explains. If not, all others are left as they are.
    [[nodiscard]] bool is_impulsive() const { return d_impulsive; }
    //! Whether loud snapshots were spared as a signal.
    [[nodiscard]] bool has_bursts() const { return d_has_bursts; }
    [[nodiscard]] double outlier_fraction() const { return d_totals.outliers / d_cleaned.present / elements(); }
    //! The share of snapshots that lay far out before their repair.
    [[nodiscard]] double distant_share() const { return d_totals.distant / d_cleaned.present; }
    //! The share of the snapshots that the weights and the repairs have cost.
    [[nodiscard]] double lost_share() const;
    //! What further steps would add to an entry of the covariance, if it holds `rank` waveforms.
    [[nodiscard]] Precise shortfall(int n, int m, int rank) const;

private:
    enum class Change { none, small, large };
    struct Totals {
        double distant = 0, spared = 0, repaired = 0, outliers = 0, squared_weights = 0;
    };
    //! The moments about zero, row by row, and the lower triangle of their inverse.
    struct Model {
        std::vector<Precise> mean, covariance, precision;
    };

    //! What is taken from one sample of each snapshot, over that element's spread.
    struct Repair {
        Phasors change;
        Lanes element; //!< or -1
    };

    void start();
    void invert();
    Change step(Moments& moments, int blocks);
    [[nodiscard]] double divergence() const;
    template <class Order>
    int measure(int first, int end, Order order);
    void repair(int first, int end);
    void weigh(int first, int end);
    template <class Order>
    void apply(int first, int end, Order order);
    void leave_alone(int first, int end);
    int next_spark(int at, Column direction) const;
    bool find_sparks();
    [[nodiscard]] int elements() const { return d_frame.samples().elements; }
    //! The distance that lies this many standard deviations out, in Gaussian noise.
    [[nodiscard]] float bound(double deviations) const {
        return static_cast<float>(elements() + deviations * (std::sqrt(elements()) + 1));
    }
    Lanes* distances() { return &d_distances[margin]; }
    Repair& repair_of(unsigned block) { return d_pending[block % d_pending.size()]; }

    static constexpr int margin = vectors_for(prior::shortest_burst);

    const Frame& d_frame;
    Model d_model, d_last;
    std::vector<Precise> d_factor;
    //! Packed triangles. The first whitens a snapshot. The second then gives each sample's misfit, over its spread.
    std::vector<Complex> d_whitening, d_misfitting;
    std::vector<float> d_spreads;   //!< of each sample about what the others predict
    std::vector<double> d_repairs;  //!< per element
    std::vector<Lanes> d_distances; //!< after the repair, with zeros on both sides
    std::vector<Bits> d_sparks;     //!< empty if there are none
    std::array<Repair, std::size_t{2} * Moments::blocks_per_sum> d_pending{};
    bool d_impulsive = false, d_has_bursts = false;
    Totals d_totals;
    Cleaned d_cleaned;
    Columns d_directions;
};

} // namespace gr::sbldoa::SBLDOA_BUILD
