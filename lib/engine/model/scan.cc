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
      d_step(2 * response.limit() / (response.wraps() ? d_points : d_points - 1)),
      d_responses(std::size_t(d_points / lane_count) * response.elements()),
      d_lengths(d_points / lane_count),
      d_gains(d_lengths.size()),
      d_seconds(d_lengths.size()),
      d_axes(d_lengths.size()) {
    tabulate(0, d_waves);
}

void Scan::tabulate(double height, std::vector<Phasors>& waves) {
    const int elements = d_response.elements();
    waves.resize(d_responses.size());
    d_work.reshape(1, d_response.vectors());
    for (int point = 0; point < d_points; ++point) {
        d_response.steer({place_at(point), height}, d_work[0]);
        for (int n = 0; n < elements; ++n) {
            Column{&waves[std::size_t(point / lane_count) * elements + n], 1}.set(point % lane_count, d_work[0].at(n));
        }
    }
}

double Scan::sidelobe() {
    const int elements = d_response.elements();
    if (!d_sidelobe) {
        d_sidelobe = square(1.0 * d_points) * elements > prior::search_budget / 100 ? 1 : 0;
        for (int point = 0; point < d_points && *d_sidelobe < 1; ++point) {
            const Phasors* own = &d_waves[std::size_t(point / lane_count) * elements];
            for (int v = 0; v < d_points / lane_count; ++v) {
                Phasors overlap{};
                for (int n = 0; n < elements; ++n) {
                    overlap += d_waves[std::size_t(v) * elements + n] *
                               conj(splat(ConstColumn{own + n, 1}.at(point % lane_count)));
                }
                for (int i = 0; i < lane_count; ++i) {
                    if (std::abs(d_response.gap(place_at(point), place_at(v * lane_count + i))) >
                        d_response.beamwidth()) {
                        d_sidelobe = std::max<double>(*d_sidelobe, norm(overlap)[i] / square(elements));
                    }
                }
            }
        }
    }
    return *d_sidelobe;
}

void Scan::aim(double height) {
    auto known = std::find_if(d_raised_waves.begin(), d_raised_waves.end(),
                              [&](const auto& entry) { return entry.first == height; });
    if (height != 0 && known == d_raised_waves.end()) {
        known = d_raised_waves.insert(known, {height, {}});
        tabulate(height, known->second);
    }
    const std::vector<Phasors>& waves = height == 0 ? d_waves : known->second;
    const int elements = d_response.elements();
    const bool coupled = d_response.is_coupled();
    if (coupled) {
        d_work.zero(elements, d_response.vectors());
        for (int m = 0; m < elements; ++m) {
            d_work[m].set(m, 1);
        }
        for (int m = 0; m < elements; ++m) {
            d_response.receive(d_work[m]);
        }
    }
    const int reach = d_response.has_kappa() ? elements : d_response.taps();
    for (int v = 0; v < count(d_lengths); ++v) {
        const Phasors* from = &waves[std::size_t(v) * elements];
        Lanes length{};
        for (int n = 0; n < elements; ++n) {
            Phasors total = coupled ? Phasors{} : from[n] * splat(d_response.gains().at(n));
            for (int m = std::max(n - reach, 0); coupled && m < std::min(n + reach + 1, elements); ++m) {
                total += from[m] * splat(d_work[m].at(n));
            }
            d_responses[std::size_t(v) * elements + n] = total;
            length += norm(total);
        }
        d_lengths[v] = length;
    }
}

void Scan::run(const Basis& basis, const Columns& residuals, const std::vector<double>& weights, bool real_valued) {
    d_real_valued = real_valued;
    constexpr float least_share = 0.003F; // keeps a new path off an old one
    const int elements = d_response.elements();
    for (int v = 0; v < count(d_lengths); ++v) {
        const auto overlap = [&](ConstColumn with) {
            Phasors total{};
            for (int n = 0; n < elements; ++n) {
                total += d_responses[std::size_t(v) * elements + n] * conj(splat(with.at(n)));
            }
            return total;
        };
        Energy outside{d_lengths[v] * (1 + least_share) + 1e-12F};
        Energy explained;
        for (int m = 0; m < basis.size(); ++m) {
            outside.add(overlap(basis[m]), -1);
        }
        for (int k = 0; k < residuals.size(); ++k) {
            explained.add(overlap(residuals[k]), static_cast<float>(weights[k]));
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
    const double here = gain_at(point);
    const double slope = (gain_at(point + 1) - gain_at(point - 1)) / 2;
    const double bend = 2 * here - gain_at(point + 1) - gain_at(point - 1);
    const bool at_end = !d_response.wraps() && (point == 0 || point == d_points - 1);
    const double shift = bend > 0 && !at_end ? slope / bend : 0;
    const Complex axis = ConstColumn{d_axes.data(), 0}.at(point);
    return {place_at(point + shift), here + slope * shift / 2, d_real_valued ? -std::arg(axis) / 2 : 0,
            floats(d_seconds.data())[point]};
}

Peak Scan::best() const {
    const float* gains = floats(d_gains.data());
    return peak_at(static_cast<int>(std::max_element(gains, gains + d_points) - gains));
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
}

} // namespace gr::sbldoa::SBLDOA_BUILD
