// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

#include "response.h"

#include "../../priors.h"

namespace gr::sbldoa::SBLDOA_BUILD {
namespace {

//! Columns whose entry n is entry(column, n).
template <class Entry>
Columns columns_of(int columns, int elements, Entry entry) {
    Columns made;
    made.zero(columns, vectors_for(elements));
    for (int j = 0; j < columns; ++j) {
        for (int n = 0; n < elements; ++n) {
            made[j].set(n, Complex(entry(j, n)));
        }
    }
    return made;
}

} // namespace

Response::Response(const Antennas& antennas)
    : d_elements(count(antennas.positions)),
      d_taps(antennas.coupling_taps),
      d_line(antennas.line),
      d_by_sine(antennas.line && antennas.table.empty()),
      d_x(vectors()),
      d_y(vectors()),
      d_exists(vectors()),
      d_indices(vectors(), splat(-1e6F)),
      d_table_stray(antennas.table_stray),
      d_impedances(antennas.impedances) {
    const int size = d_elements;
    d_table = columns_of(count(d_table_stray), size, [&](int j, int n) { return antennas.table[j * size + n]; });
    const int modes = count(d_impedances);
    d_modes = columns_of(modes, size, [&](int j, int n) { return antennas.modes[n * size + j]; });
    d_inverse_modes = columns_of(modes, size, [&](int j, int n) { return antennas.inverse_modes[n * size + j]; });
    d_gains.zero(1, vectors());
    d_mode_factors.zero(2, vectors());
    d_work.zero(1, vectors());
    if (d_line) {
        const double half = (antennas.sector[1] - antennas.sector[0]) / 2 * degree;
        d_broadside = antennas.sector[0] * degree + half;
        d_limit = d_by_sine ? std::sin(half) : half;
    }
    place_elements(antennas);
    if (!antennas.beacon_pattern.empty()) {
        d_beacon.zero(3, vectors());
        d_beacon_slopes.zero(std::max(d_taps, 1), vectors());
        steer({place_of(antennas.beacon_bearing)}, d_beacon[0]);
        for (int n = 0; n < size; ++n) {
            d_beacon[1].set(n, d_beacon[0].at(n) * Complex(antennas.beacon_pattern[n]));
        }
    }
}

void Response::place_elements(const Antennas& antennas) {
    for (const auto& position : antennas.positions) {
        d_centre = {d_centre[0] + position[0] / d_elements, d_centre[1] + position[1] / d_elements};
    }
    double reach = 0;
    Precise end_to_end = 0;
    for (int n = 0; n < d_elements; ++n) {
        const double right = antennas.positions[n][0] - d_centre[0];
        const double ahead = antennas.positions[n][1] - d_centre[1];
        const double x = right * std::cos(d_broadside) - ahead * std::sin(d_broadside);
        floats(d_x.data())[n] = static_cast<float>(x);
        floats(d_y.data())[n] = d_line ? 0 : static_cast<float>(ahead);
        floats(d_exists.data())[n] = 1;
        floats(d_indices.data())[n] = static_cast<float>(n);
        reach = std::max(reach, std::hypot(right, ahead));
        end_to_end += std::polar(1.0, 4 * pi * x * d_limit);
    }
    constexpr double same_response = 0.9999;
    d_wraps = !d_line || (d_by_sine && std::abs(end_to_end) > same_response * d_elements);
    d_beamwidth = std::min(1.0, (d_elements - 1) / (2 * reach * d_elements));
}

double Response::gap(double from, double to) const {
    const double direct = to - from;
    return d_wraps && std::abs(direct) > d_limit ? std::remainder(direct, 2 * d_limit) : direct;
}

double Response::distance(const Direction& from, const Direction& to) const {
    const double across = square(gap(from.place, to.place)) * (1 - from.height) * (1 - to.height);
    return std::sqrt(across + square(from.height - to.height));
}

double Response::degrees(double place) const {
    const double inside = std::clamp(gap(0, place), -d_limit, d_limit);
    return (d_broadside + (d_by_sine ? std::asin(inside) : inside)) / degree;
}

double Response::place_of(double degrees) const {
    const double angle = std::remainder(degrees * degree - d_broadside, 2 * pi);
    return d_by_sine ? std::sin(angle) : angle;
}

double Response::degrees_std(double place, double place_std) const {
    if (!d_by_sine) {
        return std::min(place_std / degree, 2 * ignorance());
    }
    const auto angle = [&](double sine) { return std::asin(std::clamp(sine, -d_limit, d_limit)) / degree; };
    const double sine = std::min(std::abs(gap(0, place)), d_limit);
    const double bearing = angle(sine);
    const double outward = angle(sine + 2 * place_std) - bearing;
    const double inward = bearing - angle(sine - 2 * place_std);
    return sine + 2 * place_std > d_limit ? std::max(outward, inward) / prior::reach : (outward + inward) / 4;
}

double Response::other_end_std(double place, double place_std) const {
    constexpr double likely = 2.5; // standard errors; bearings crowd together at the ends, so those are likelier
    const double sine = std::abs(gap(0, place));
    const bool may_cross = d_by_sine && d_wraps && sine + likely * place_std > d_limit;
    return may_cross ? (std::asin(std::min(sine, d_limit)) + std::asin(d_limit)) / (2 * degree) : 0;
}

double Response::ignorance() const { return (d_by_sine ? std::asin(d_limit) : d_limit) / degree / std::sqrt(3.0); }

double Response::stray(double place) const {
    if (d_table_stray.empty()) {
        return 0;
    }
    const double turns = degrees(place) / 360 + 1.5;
    return d_table_stray[static_cast<std::size_t>(std::lround(turns * d_table.size())) % d_table_stray.size()];
}

Precise Response::at_centre(const Direction& direction) const {
    const double bearing = degrees(direction.place) * degree;
    const double ahead = d_centre[0] * std::sin(bearing) + d_centre[1] * std::cos(bearing);
    return std::polar(1.0, 2 * pi * ahead * (1 - direction.height));
}

void Response::set_state(const ArrayState& array, const std::vector<Lanes>& whitening) {
    const bool healthy = std::count(array.polarity.begin(), array.polarity.end(), 1) == d_elements;
    d_gains[0].fill([&](int v) { return Phasors{whitening[v], Lanes{}}; });
    for (int n = healthy && array.log_gains.empty() ? d_elements : 0; n < d_elements; ++n) {
        const float factor = floats(whitening.data())[n] * static_cast<float>(array.polarity[n]);
        d_gains[0].set(n, array.log_gains.empty() ? factor : factor * std::exp(Complex(array.log_gains[n])));
    }
    if (has_kappa() && !array.coupling.empty() && array.coupling != d_coupling) {
        constexpr double least = 1e-4; // no passive array resonates more sharply
        for (int n = 0; n < d_elements; ++n) {
            const Precise divisor = 1.0 + array.coupling[0] * d_impedances[n];
            const Precise factor = std::conj(divisor) / (std::norm(divisor) + least * least);
            d_mode_factors[0].set(n, Complex(factor));
            d_mode_factors[1].set(n, Complex(-d_impedances[n] * factor * factor));
        }
    }
    d_coupling = array.coupling;
    if (d_beacon.size() > 0) {
        divide_by_beacon();
    }
}

//! A calibration on an emitter took the coupling at its bearing for the channels', so G depends on C.
void Response::divide_by_beacon() {
    constexpr float least = 1e-4F; // the level of an element in a null, which no calibration would have accepted
    assign(d_beacon[2], d_beacon[0]);
    couple(d_beacon[2]);
    for (int i = 0; i < count(d_coupling); ++i) {
        differentiate_coupling(d_beacon[0], i, d_beacon_slopes[i]);
    }
    for (int n = 0; n < d_elements; ++n) {
        const Complex inverse = std::conj(d_beacon[2].at(n)) / (std::norm(d_beacon[2].at(n)) + least * least);
        d_gains[0].set(n, d_gains[0].at(n) * d_beacon[1].at(n) * inverse);
        for (int i = 0; i < count(d_coupling); ++i) {
            d_beacon_slopes[i].set(n, d_beacon_slopes[i].at(n) * inverse);
        }
    }
}

void Response::steer(const Direction& direction, Column wave) const {
    if (d_table.size() > 0) {
        return interpolate(direction.place, false, wave);
    }
    const double place = direction.place;
    const auto right = static_cast<float>((1 - direction.height) * (d_line ? place : std::sin(place)));
    const auto ahead = static_cast<float>((1 - direction.height) * (d_line ? 0 : std::cos(place)));
    wave.fill([&](int v) { return rotation(d_x[v] * right + d_y[v] * ahead) * d_exists[v]; });
}

//! Lagrange's cubic through the table's four nearest rows, or its derivative by the place.
void Response::interpolate(double place, bool slope, Column wave) const {
    const int rows = d_table.size();
    const double turns = (d_broadside + place) / (2 * pi) + 0.5;
    const double position = (turns - std::floor(turns)) * rows;
    const double t = position - std::floor(position);
    const std::array<double, 4> values{-t * (t - 1) * (t - 2) / 6, (t + 1) * (t - 1) * (t - 2) / 2,
                                       -(t + 1) * t * (t - 2) / 2, (t + 1) * t * (t - 1) / 6};
    const std::array<double, 4> slopes{-(3 * t * t - 6 * t + 2) / 6, (3 * t * t - 4 * t - 1) / 2,
                                       -(3 * t * t - 2 * t - 2) / 2, (3 * t * t - 1) / 6};
    clear(wave);
    for (int i = 0; i < 4; ++i) {
        const int row = (static_cast<int>(position) + rows - 1 + i) % rows;
        add_scaled(wave, d_table[row], slope ? slopes[i] * rows / (2 * pi) : values[i]);
    }
}

//! Scales each of the coupling's modes in a wave by its factor.
void Response::scale_modes(ConstColumn from, ConstColumn factors, Column to) {
    const auto multiply = [&](const Columns& matrix, ConstColumn vector, int v) {
        Phasors total{};
        for (int j = 0; j < d_elements; ++j) {
            total += matrix[j][v] * splat(vector.at(j));
        }
        return total;
    };
    d_work[0].fill([&](int v) { return multiply(d_inverse_modes, from, v) * factors[v]; });
    to.fill([&](int v) { return multiply(d_modes, d_work[0], v); });
}

//! to += factor x the entries of `from` that lie `lag` further on and further back.
void Response::add_neighbours(Column to, ConstColumn from, int lag, Complex factor) const {
    for (int v = 0; v < vectors(); ++v) {
        Phasors total{};
        for (int j = std::max(v * lane_count - lag, 0); j < std::min((v + 1) * lane_count + lag, d_elements); ++j) {
            total += where(abs(d_indices[v] - static_cast<float>(j)) == static_cast<float>(lag), splat(from.at(j)));
        }
        add_product(to[v], total, splat(factor));
    }
}

void Response::couple(Column wave) {
    if (is_coupled() && has_kappa()) {
        scale_modes(wave, d_mode_factors[0], wave);
    } else if (is_coupled()) {
        assign(d_work[0], wave);
        for (int lag = 1; lag <= d_taps; ++lag) {
            add_neighbours(wave, d_work[0], lag, Complex(d_coupling[lag - 1]));
        }
    }
}

void Response::differentiate_coupling(ConstColumn wave, int coefficient, Column slope) {
    if (has_kappa()) {
        scale_modes(wave, d_mode_factors[1], slope);
    } else {
        clear(slope);
        add_neighbours(slope, wave, coefficient + 1, 1);
    }
}

void Response::receive(Column wave) {
    couple(wave);
    wave.fill([&](int v) { return wave[v] * gains()[v]; });
}

void Response::differentiate(const Direction& direction, Columns& to, int first) {
    const Column wave = to[first];
    const double place = direction.place;
    steer(direction, wave);
    const auto turned = [&](Column slope, double right, double ahead) {
        const auto x = static_cast<float>(2 * pi * right);
        const auto y = static_cast<float>(2 * pi * ahead);
        slope.fill([&](int v) { return times_j(wave[v] * (d_x[v] * x + d_y[v] * y)); });
    };
    if (has_elevation()) {
        const double sine = std::sin(place);
        const double cosine = std::cos(place);
        turned(to[first + 1], (1 - direction.height) * cosine, (direction.height - 1) * sine);
        turned(to[first + 2], -sine, -cosine);
        receive(to[first + 2]);
    } else if (d_by_sine) {
        turned(to[first + 1], 1, 0);
    } else {
        interpolate(place, true, to[first + 1]);
    }
    receive(to[first + 1]);
    for (int i = 0; i < count(d_coupling); ++i) {
        const Column slope = to[first + 3 + i];
        differentiate_coupling(wave, i, slope);
        slope.fill([&](int v) { return slope[v] * gains()[v]; });
    }
    receive(wave);
    for (int i = 0; d_beacon.size() > 0 && i < count(d_coupling); ++i) {
        const Column slope = to[first + 3 + i];
        slope.fill([&](int v) { return slope[v] - wave[v] * d_beacon_slopes[i][v]; });
    }
}

} // namespace gr::sbldoa::SBLDOA_BUILD
