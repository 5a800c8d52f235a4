// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// One frame's samples, scaled to about 1 and laid out in blocks of one snapshot per lane.

#pragma once

#include "../simd/columns.h"

#include <gnuradio/sbldoa/solver.h>

namespace gr::sbldoa::SBLDOA_BUILD {

//! Blocks of one entry per element. A missing sample is stored as minus zero, which adds nothing to any sum.
struct Snapshots {
    int elements = 0;
    int blocks = 0;
    double present = 0; //!< snapshots that hold anything
    std::vector<Phasors> values;

    void reshape(int new_elements, int new_blocks) {
        elements = new_elements;
        blocks = new_blocks;
        reserve(values, std::size_t(blocks) * elements);
    }

    Phasors* operator[](int block) { return &values[std::size_t(block) * elements]; }
    const Phasors* operator[](int block) const { return &values[std::size_t(block) * elements]; }

    //! One block's output along a response.
    [[nodiscard]] Phasors beam(int block, ConstColumn response) const {
        Phasors total{};
        for (int n = 0; n < elements; ++n) {
            add_product(total, (*this)[block][n], conj(splat(response.at(n))));
        }
        return total;
    }
};

inline Bits is_present(Phasors sample) { return bit_cast<Bits>(sample.re) != INT32_MIN; }
inline Phasors or_missing(Bits present, Phasors sample) {
    return {present ? sample.re : splat(-0.0F), where(present, sample.im)};
}

class Frame {
public:
    explicit Frame(const Settings& settings);

    //! Takes every `thinning`-th block of snapshots.
    void load(const Samples& from, int thinning);

    [[nodiscard]] const Snapshots& samples() const { return d_samples; }
    [[nodiscard]] int length() const { return d_length; }
    //! Whether single samples are missing, and not only whole snapshots.
    [[nodiscard]] bool has_holes() const { return d_has_holes; }
    //! The amplitude in the caller's units that 1 stands for here is 2 to this power.
    [[nodiscard]] int exponent() const { return d_exponent - d_gains_exponent; }
    //! The geometric mean power, which impulses hardly move, of some elements' samples that have more than `least`.
    [[nodiscard]] float level(int first, int elements, float least) const;

    //! Takes a constant out of each channel.
    void remove_offset(const std::vector<Precise>& offset);
    [[nodiscard]] bool has_offset() const { return d_has_offset; }
    [[nodiscard]] const std::vector<Precise>& offset() const { return d_offset; }

    //! Whether the offsets were nearly the same on every converter.
    [[nodiscard]] bool offsets_are_equal() const;

    //! The share of real and imaginary parts that stand at the converter's rails, if more than chance.
    [[nodiscard]] double clipped_share() const { return d_clipped_share; }
    //! Moves each clipped part of one element's block out to its prediction, but never inside the rail.
    void restore_clipped(int block, int element, Phasors predicted);

private:
    template <class Real>
    void scale_and_gather(const Samples& from, int thinning);
    template <class Real>
    [[nodiscard]] int typical_exponent(const Samples& from) const;
    template <class Real>
    int gather(const Samples& from, int thinning);
    int mark_missing(Phasors* block);
    void find_rails();
    [[nodiscard]] Phasors as_converted(int block, int element) const;

    Snapshots d_samples;
    int d_length = 0;
    int d_exponent = 0;
    int d_gains_exponent = 0; //!< what the pending gains share; the corrections leave it, to keep the samples near 1
    bool d_has_holes = false;
    bool d_has_offset = false;
    std::vector<Precise> d_offset;
    std::vector<Complex> d_gains, d_corrections;
    float d_low_rail = 0, d_high_rail = 0;
    double d_clipped_share = 0;
};

//! The step between blocks that leaves about `snapshots` of them.
inline int step_for(const Snapshots& samples, int snapshots) {
    return std::max(samples.blocks / vectors_for(snapshots), 1);
}

} // namespace gr::sbldoa::SBLDOA_BUILD
