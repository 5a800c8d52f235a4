// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

#include "bursts.h"

#include "../../priors.h"

#include <numeric>

namespace gr::sbldoa::SBLDOA_BUILD {

//! A snapshot's power is the median of three elements, so that one channel's impulse does not count.
void Bursts::find(const Snapshots& samples, float knee) {
    d_any = false;
    if (std::isinf(knee)) {
        return;
    }
    d_powers.resize(samples.blocks);
    for (int b = 0; b < samples.blocks; ++b) {
        const Lanes first = norm(samples[b][0]);
        const Lanes last = norm(samples[b][samples.elements - 1]);
        const Lanes middle = samples.elements > 2 ? norm(samples[b][samples.elements / 2]) : Lanes{};
        d_powers[b] = max(min(first, last), min(max(first, last), middle));
    }
    find_runs(prior::burst_power * knee);
    find_sparks(samples, prior::spark_power * knee);
}

void Bursts::spare(int block, Lanes power) {
    if (!std::exchange(d_any, true)) {
        d_knees.assign(d_powers.size(), Lanes{});
    }
    d_knees[block] = max(d_knees[block], 2 * prior::limiter_knee * power);
}

//! Spares each window with more loud snapshots than the frame's own rate of them explains, and half a window each side.
void Bursts::find_runs(float loud) {
    constexpr int half = vectors_for(prior::burst_window / 2);
    const int blocks = count(d_powers);
    d_counts.assign(blocks / half + 2, 0);
    for (int b = 0; b < blocks; ++b) {
        d_counts[b / half] += sum(where(d_powers[b] > loud, splat(1)));
    }
    const double usual = std::accumulate(d_counts.begin(), d_counts.end(), 0.0) * 2 * half / blocks;
    const double needed = std::max<double>(
        prior::shortest_burst, std::min(usual + prior::chance * std::sqrt(usual), 0.75 * prior::burst_window));
    for (int i = 0; i + 1 < count(d_counts); ++i) {
        if (const float snapshots = d_counts[i] + d_counts[i + 1]; snapshots >= needed) {
            LogSum logs;
            for (int b = i * half; b < std::min((i + 2) * half, blocks); ++b) {
                logs.add(d_powers[b] > loud ? d_powers[b] : splat(1));
            }
            for (int b = std::max(i - 1, 0) * half; b < std::min((i + 3) * half, blocks); ++b) {
                spare(b, splat(std::exp(static_cast<float>(logs.total()) / snapshots)));
            }
        }
    }
}

//! Spares the loud snapshots from any direction that holds more of them than chance gives.
void Bursts::find_sparks(const Snapshots& samples, float loud) {
    d_loud.clear();
    d_sparks.clear();
    for (int b = 0; b < samples.blocks; ++b) {
        const Bits is_loud = (d_powers[b] > loud) & (knee(b) == 0);
        for (int i = SBLDOA_BUILD::any(is_loud) ? 0 : lane_count; i < lane_count; ++i) {
            if (const int at = b * lane_count + i; is_loud[i] != 0) {
                // A filter spreads one impulse over several snapshots.
                if ((d_loud.empty() || at - d_loud.back() > prior::burst_window / 4) &&
                    count(d_sparks) < prior::judged_sparks) {
                    d_sparks.push_back(at);
                }
                d_loud.push_back(at);
            }
        }
    }
    const int sparks = count(d_sparks);
    const double share = std::max(prior::sparks_by_chance, 1.0 / samples.elements);
    const double needed = sparks * share + prior::chance * std::sqrt(sparks * share * (1 - share));
    if (sparks <= needed) {
        return;
    }
    d_directions.zero(sparks + 1, vectors_for(samples.elements));
    const auto take = [&](int at, Column to) {
        for (int n = 0; n < samples.elements; ++n) {
            to.set(n, ConstColumn{&samples[at / lane_count][n], 1}.at(at % lane_count));
        }
        assign_times(to, to, 1 / std::sqrt(dot(to, to)));
    };
    const auto is_alike = [&](int a, int b) {
        return std::norm(inner(d_directions[a], d_directions[b])) > prior::spark_coherence;
    };
    for (int i = 0; i < sparks; ++i) {
        take(d_sparks[i], d_directions[i]);
    }
    for (int seed = 0; seed < std::min(sparks, prior::judged_sparks / 8); ++seed) {
        int alike = 0;
        for (int i = 0; i < sparks; ++i) {
            alike += is_alike(seed, i) ? 1 : 0;
        }
        for (int i = 0; i < count(d_loud) && alike > needed; ++i) {
            const int block = d_loud[i] / lane_count;
            const int lane = d_loud[i] % lane_count;
            if (knee(block)[lane] == 0 && (take(d_loud[i], d_directions[sparks]), is_alike(seed, sparks))) {
                Lanes power{};
                power[lane] = d_powers[block][lane];
                spare(block, power);
            }
        }
    }
}

} // namespace gr::sbldoa::SBLDOA_BUILD
