// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

#include "scan.h"

#include "../../priors.h"

namespace gr::sbldoa::SBLDOA_BUILD {
namespace {

int points_for(const Response& response) {
    constexpr int multiple = 16; // the same on every instruction set
    const double wanted = 2 * response.limit() / response.beamwidth() * prior::scan_density;
    const double least = 1.0 * prior::least_scan / response.elements();
    return static_cast<int>(std::ceil(std::max(wanted, least) / multiple)) * multiple;
}

double cosine(int index, int side) { return (2 * index + 1.0) / side - 1; }

//! The energy of exp(j phase) a in some real directions is mean + Re(swing exp(2 j phase)).
struct Energy {
    Lanes mean{};
    Phasors swing{};

    void add(Phasors overlap, float weight) {
        mean += norm(overlap) * (weight / 2);
        swing += overlap * overlap * (weight / 2);
    }
};

} // namespace

Scan::Scan(Response& response)
    : d_response(response),
      d_points(points_for(response)),
      d_step(2 * response.limit() / (response.wraps() ? d_points : d_points - 1)) {
    tabulate(0);
}

void Scan::tabulate(int first) {
    const int points = d_points + count(d_raised);
    d_waves.reshape(d_response.elements(), vectors_for(points));
    d_work.reshape(1, d_response.vectors());
    for (int point = first; point < points; ++point) {
        d_response.steer(point < d_points ? Direction{place_at(point)} : d_raised[point - d_points], d_work[0]);
        for (int n = 0; n < d_waves.elements; ++n) {
            Column{&d_waves[point / lane_count][n], 1}.set(point % lane_count, d_work[0].at(n));
        }
    }
}

double Scan::choose_raised(const Columns& span, const std::vector<Lanes>& whitening) {
    if (d_has_whole_disc) {
        return 0;
    }
    const double each = 4.0 * d_response.elements() * span.size();
    const double wanted = 2 * prior::disc_density / d_response.beamwidth();
    const double least = std::sqrt(prior::raised_points * 4 / pi) - 1;
    const double most = std::min<double>(std::sqrt(prior::disc_budget / each), prior::widest_disc);
    const auto side = static_cast<int>(std::max(std::min(wanted, most), least));
    keep_best(map_disc(span, whitening, side), side);
    d_has_whole_disc = wanted <= least;
    tabulate(d_points);
    return each * square(side) * prior::search_budget / prior::disc_budget / 4;
}

//! On a square grid of direction cosines, a plane wave is the product of its row's and its column's.
std::vector<Lanes> Scan::map_disc(const Columns& span, const std::vector<Lanes>& whitening, int side) {
    const int elements = d_response.elements();
    Columns across;
    across.zero(elements, vectors_for(side));
    d_work.reshape(span.size() + 1, d_response.vectors());
    const Column wave = d_work[span.size()];
    for (int i = 0; i < side; ++i) {
        d_response.steer({pi / 2, 1 - cosine(i, side)}, wave);
        for (int n = 0; n < elements; ++n) {
            across[n].set(i, wave.at(n));
        }
    }
    std::vector<Lanes> gains(std::size_t(side) * across.vectors());
    for (int row = 0; row < side; ++row) {
        d_response.steer({0, 1 - cosine(row, side)}, wave);
        for (int k = 0; k < span.size(); ++k) {
            d_work[k].fill([&](int v) { return wave[v] * conj(span[k][v]) * whitening[v]; });
        }
        for (int v = 0; v < across.vectors(); ++v) {
            for (int k = 0; k < span.size(); ++k) {
                Phasors overlap{};
                for (int n = 0; n < elements; ++n) {
                    add_product(overlap, across[n][v], splat(d_work[k].at(n)));
                }
                gains[std::size_t(row) * across.vectors() + v] += norm(overlap);
            }
        }
    }
    return gains;
}

void Scan::keep_best(const std::vector<Lanes>& gains, int side) {
    const int width = vectors_for(side) * lane_count;
    const auto gain = [&](int at) { return floats(gains.data())[at]; };
    std::vector<int> points;
    for (int at = 0; at < side * width; ++at) {
        if (square(cosine(at % width, side)) + square(cosine(at / width, side)) < 1) {
            points.push_back(at);
        }
    }
    const auto end = points.begin() + std::min(count(points), prior::raised_points);
    std::partial_sort(points.begin(), end, points.end(), [&](int a, int b) { return gain(a) > gain(b); });
    d_raised.clear();
    for (auto at = points.begin(); at != end; ++at) {
        const double right = cosine(*at % width, side);
        const double ahead = cosine(*at / width, side);
        d_raised.push_back({std::atan2(right, ahead), 1 - std::hypot(right, ahead)});
    }
}

double Scan::sidelobe() {
    if (d_sidelobe) {
        return *d_sidelobe;
    }
    double highest = square(1.0 * d_points) * d_waves.elements > prior::search_budget / 100 ? 1 : 0;
    d_work.reshape(1, d_response.vectors());
    for (int point = 0; point < d_points && highest < 1; ++point) {
        d_response.steer({place_at(point)}, d_work[0]);
        for (int v = 0; v < d_points / lane_count; ++v) {
            const Lanes likeness = norm(d_waves.beam(v, d_work[0]) * (1 / static_cast<float>(d_waves.elements)));
            for (int i = 0; i < lane_count; ++i) {
                const double gap = d_response.gap(place_at(point), place_at(v * lane_count + i));
                highest = std::abs(gap) > d_response.beamwidth() ? std::max<double>(highest, likeness[i]) : highest;
            }
        }
    }
    return d_sidelobe.emplace(highest);
}

void Scan::aim(bool with_raised) {
    d_lengths.resize(vectors_for(d_points + (with_raised ? count(d_raised) : 0)));
    d_responses.reshape(d_waves.elements, d_waves.blocks);
    reserve(d_gains, d_lengths.size());
    reserve(d_seconds, d_lengths.size());
    reserve(d_axes, d_lengths.size());
    const int elements = d_response.elements();
    const bool coupled = d_response.is_coupled();
    if (coupled) {
        d_work.zero(elements, d_response.vectors());
        for (int m = 0; m < elements; ++m) {
            d_work[m].set(m, 1);
            d_response.receive(d_work[m]);
        }
    }
    const int reach = d_response.has_kappa() ? elements : d_response.taps();
    for (int v = 0; v < count(d_lengths); ++v) {
        const Phasors* from = d_waves[v];
        Lanes length{};
        for (int n = 0; n < elements; ++n) {
            Phasors total = coupled ? Phasors{} : from[n] * splat(d_response.gains().at(n));
            for (int m = std::max(n - reach, 0); coupled && m < std::min(n + reach + 1, elements); ++m) {
                total += from[m] * splat(d_work[m].at(n));
            }
            d_responses[v][n] = total;
            length += norm(total);
        }
        d_lengths[v] = length;
    }
}

void Scan::run(const Basis& basis, const Columns& residuals, const std::vector<double>& weights, bool real_valued) {
    d_real_valued = real_valued;
    constexpr float least_share = 0.003F; // keeps a new path off an old one
    for (int v = 0; v < count(d_lengths); ++v) {
        Energy outside{d_lengths[v] * (1 + least_share) + 1e-12F};
        Energy explained;
        for (int m = 0; m < basis.size(); ++m) {
            outside.add(d_responses.beam(v, basis[m]), -1);
        }
        for (int k = 0; k < residuals.size(); ++k) {
            explained.add(d_responses.beam(v, residuals[k]), static_cast<float>(weights[k]));
        }
        // The two extremes over the phase of explained / outside are the roots of a quadratic.
        const Lanes scale = 1 / (square(outside.mean) - norm(outside.swing));
        const Lanes middle = (explained.mean * outside.mean - real_product(explained.swing, outside.swing)) * scale;
        const Lanes spread =
            sqrt(max(square(middle) - (square(explained.mean) - norm(explained.swing)) * scale, Lanes{}));
        d_gains[v] = real_valued ? middle + spread : 2 * middle;
        d_seconds[v] = middle - spread;
        d_axes[v] = explained.swing - outside.swing * (middle + spread);
    }
}

float Scan::gain_at(int point) const {
    const int inside = d_response.wraps() ? (point + d_points) % d_points : point;
    return inside < 0 || inside >= d_points ? 0 : floats(d_gains.data())[inside];
}

Peak Scan::peak_at(int point) const {
    const Complex axis = ConstColumn{d_axes.data(), 0}.at(point);
    const double phase = d_real_valued ? -std::arg(axis) / 2 : 0;
    const double here = floats(d_gains.data())[point];
    if (point >= d_points) {
        return {d_raised[point - d_points], here, phase, floats(d_seconds.data())[point]};
    }
    const double slope = (gain_at(point + 1) - gain_at(point - 1)) / 2;
    const double bend = 2 * here - gain_at(point + 1) - gain_at(point - 1);
    const bool at_end = !d_response.wraps() && (point == 0 || point == d_points - 1);
    const double shift = bend > 0 && !at_end ? slope / bend : 0;
    return {{place_at(point + shift)}, here + slope * shift / 2, phase, floats(d_seconds.data())[point]};
}

Peak Scan::best() const {
    const float* gains = floats(d_gains.data());
    return peak_at(
        static_cast<int>(std::max_element(gains, gains + std::min(points(), d_points + count(d_raised))) - gains));
}

void Scan::peaks(std::vector<Peak>& found) const {
    found.clear();
    const float* gains = floats(d_gains.data());
    for (int point = 0; point < d_points; ++point) {
        const float before = point > 0 ? gains[point - 1] : gain_at(-1);
        const float after = point + 1 < d_points ? gains[point + 1] : gain_at(d_points);
        if (gains[point] > before && gains[point] >= after) {
            found.push_back(peak_at(point));
        }
    }
    const int along_plane = count(found);
    for (int point = d_points; point < std::min(points(), d_points + count(d_raised)); ++point) {
        const Peak peak = peak_at(point);
        const auto lobe = std::find_if(found.begin() + along_plane, found.end(), [&](const Peak& other) {
            return d_response.distance(peak, other) < d_response.beamwidth();
        });
        if (lobe == found.end()) {
            found.push_back(peak);
        } else if (peak.gain > lobe->gain) {
            *lobe = peak;
        }
    }
}

} // namespace gr::sbldoa::SBLDOA_BUILD
