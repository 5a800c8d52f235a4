// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// What the channels deliver for a wave: G C a(place, height).
//
// a is a plane wave, or a row of a measured table. C is the coupling: (I + kappa Z)^-1 for wire antennas on any
// geometry, or the paper's banded matrix. G holds the channels' gains. Nothing else knows the array's shape.

#pragma once

#include "../simd/columns.h"

#include <gnuradio/sbldoa/solver.h>

namespace gr::sbldoa::SBLDOA_BUILD {

struct Direction {
    double place = 0;  //!< the bearing in radians, or on a line its sine from broadside
    double height = 0; //!< 1 - cos(elevation)
};

//! What may be unknown about the array.
struct ArrayState {
    std::vector<Precise> coupling;     //!< kappa, or the taps; empty if the antennas do not couple
    std::vector<Precise> log_gains;    //!< per element; empty if all are zero
    std::vector<signed char> polarity; //!< per element: 1, -1 if it is inverted, 0 if it hears nothing
    bool relearns = false;             //!< whether the coupling disregards what a stream has learnt
};

class Response {
public:
    explicit Response(const Antennas& antennas);

    [[nodiscard]] int elements() const { return d_elements; }
    [[nodiscard]] int vectors() const { return vectors_for(d_elements); }
    [[nodiscard]] int taps() const { return d_taps; }
    [[nodiscard]] bool has_kappa() const { return !d_impedances.empty(); }
    [[nodiscard]] bool has_elevation() const { return !d_line && d_table.size() == 0; }

    //! Places lie within this of zero. A fit may leave that range.
    [[nodiscard]] double limit() const { return d_limit; }
    [[nodiscard]] bool wraps() const { return d_wraps; }
    [[nodiscard]] double beamwidth() const { return d_beamwidth; }
    //! The way from one place to another.
    [[nodiscard]] double gap(double from, double to) const;
    //! The same without its sign, for directions that may be raised.
    [[nodiscard]] double distance(const Direction& from, const Direction& to) const;
    //! How far a place lies outside the range.
    [[nodiscard]] double overshoot(double place) const {
        return d_wraps ? 0 : std::max(std::abs(place) - d_limit, 0.0);
    }
    [[nodiscard]] double degrees(double place) const;
    [[nodiscard]] double place_of(double degrees) const;
    [[nodiscard]] double degrees_std(double place, double place_std) const;
    //! The standard error in degrees that reaches a line's other end, if the wave may come from there. Else zero.
    [[nodiscard]] double other_end_std(double place, double place_std) const;
    //! The standard error in degrees of a mere guess.
    [[nodiscard]] double ignorance() const;
    //! The rms relative error of a measured table.
    [[nodiscard]] double stray(double place) const;
    //! The wave at the array's centre, to which responses refer, as a multiple of that at position (0, 0).
    [[nodiscard]] Precise at_centre(const Direction& direction) const;

    //! Sets G and C. `whitening` is a further factor for each element.
    void set_state(const ArrayState& array, const std::vector<Lanes>& whitening);
    [[nodiscard]] bool is_coupled() const { return !d_coupling.empty(); }
    [[nodiscard]] ConstColumn gains() const { return d_gains[0]; }

    //! a
    void steer(const Direction& direction, Column wave) const;
    //! Replaces a wave by G C times it.
    void receive(Column wave);
    //! Fills columns from `first` on: G C a, and its derivatives by the place, the height and each coupling
    //! coefficient.
    void differentiate(const Direction& direction, Columns& to, int first);

private:
    void place_elements(const Antennas& antennas);
    void couple(Column wave);
    void differentiate_coupling(ConstColumn wave, int coefficient, Column slope);
    void divide_by_beacon();
    void interpolate(double place, bool slope, Column wave) const;
    void add_neighbours(Column to, ConstColumn from, int lag, Complex factor) const;
    void scale_modes(ConstColumn from, ConstColumn factors, Column to);

    int d_elements;
    int d_taps;
    bool d_line;
    bool d_by_sine;
    bool d_wraps = true;
    double d_broadside = 0, d_limit = pi, d_beamwidth = 1;
    std::array<double, 2> d_centre{};
    std::vector<Lanes> d_x, d_y, d_exists, d_indices;
    Columns d_table;
    std::vector<double> d_table_stray;
    std::vector<Precise> d_impedances;
    Columns d_modes, d_inverse_modes;

    std::vector<Precise> d_coupling;
    Columns d_gains;         //!< one column
    Columns d_mode_factors;  //!< 1 / (1 + kappa impedance), and its derivative by kappa
    Columns d_beacon;        //!< its plane wave, that times its pattern, and C times the wave; empty after a splitter
    Columns d_beacon_slopes; //!< of the log of the last, by each coupling coefficient
    Columns d_work;
};

} // namespace gr::sbldoa::SBLDOA_BUILD
