// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

#include <gnuradio/sbldoa/batch.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>

namespace gr::sbldoa {
namespace {

//! Frames differ in cost, so each thread draws a few at a time. One thread takes them in order.
template <class Solve>
Packed run(Solve solve, const Frames& frames, int threads) {
    using Clock = std::chrono::steady_clock;
    const auto few = std::clamp<std::ptrdiff_t>(frames.count / 8 / std::max(threads, 1), 1, 8);
    std::vector<Packed> parts((frames.count + few - 1) / few);
    std::atomic<std::ptrdiff_t> next{0};
    const auto work = [&](bool polls) {
        Estimate estimate;
        Samples samples = frames.first;
        auto polled = Clock::now();
        for (auto first = next.fetch_add(few); first < frames.count; first = next.fetch_add(few)) {
            for (auto index = first; index < std::min(first + few, frames.count); ++index) {
                samples.start = index * frames.stride;
                solve(samples, estimate);
                append(estimate, parts[first / few]);
            }
            if (polls && Clock::now() - polled > std::chrono::milliseconds(100)) {
                frames.poll();
                polled = Clock::now();
            }
        }
    };
    std::vector<std::future<void>> workers;
    try {
        while (workers.size() + 1 < std::min<std::size_t>(threads, parts.size())) {
            workers.push_back(std::async(std::launch::async, work, false));
        }
        work(true);
    } catch (...) {
        next = frames.count;
        throw;
    }
    for (auto& worker : workers) {
        worker.get();
    }
    if (parts.size() == 1) {
        return std::move(parts[0]);
    }
    Packed all;
    for (const auto& part : parts) {
        const auto start = all.edges.back();
        all.values.insert(all.values.end(), part.values.begin(), part.values.end());
        std::transform(part.edges.begin() + 1, part.edges.end(), std::back_inserter(all.edges),
                       [&](auto edge) { return start + edge; });
    }
    return all;
}

} // namespace

void append(const Estimate& estimate, Packed& packed) {
    using Emitter = Estimate::Emitter;
    using Reflection = Estimate::Reflection;
    const auto faults = {&estimate.dead_channels, &estimate.inverted_channels, &estimate.unsynchronised_channels};
    auto& values = packed.values;
    values.reserve(32); // a usual frame's

    for (const auto length : {estimate.emitters.size(), estimate.reflections.size(), 2 * estimate.coupling.size()}) {
        values.push_back(static_cast<double>(length));
    }
    for (const auto* channels : faults) {
        values.push_back(static_cast<double>(channels->size()));
    }
    for (const auto field : {&Emitter::angle, &Emitter::angle_std, &Emitter::power_db, &Emitter::noncircularity,
                             &Emitter::phase_deg, &Emitter::elevation}) {
        for (const auto& emitter : estimate.emitters) {
            values.push_back(emitter.*field);
        }
    }
    for (const auto field : {&Reflection::angle, &Reflection::power_db, &Reflection::phase_deg, &Reflection::emitter}) {
        for (const auto& reflection : estimate.reflections) {
            values.push_back(reflection.*field);
        }
    }
    for (const auto& coefficient : estimate.coupling) {
        values.insert(values.end(), {coefficient.real(), coefficient.imag()});
    }
    for (const auto* channels : faults) {
        values.insert(values.end(), channels->begin(), channels->end());
    }
    values.insert(values.end(),
                  {estimate.array_error, estimate.noise_db, estimate.outlier_fraction, estimate.dc_offset_db,
                   estimate.clipped_fraction, estimate.kappa.real(), estimate.kappa.imag()});
    packed.edges.push_back(static_cast<std::int64_t>(values.size()));
}

Packed solve_each(Solver& solver, const Frames& frames, int threads) {
    return run([&](const Samples& samples, Estimate& estimate) { solver.solve(samples, estimate); }, frames, threads);
}

Packed follow(Solver& solver, ArrayMemory& memory, const Frames& frames) {
    return run([&](const Samples& samples, Estimate& to) { solver.follow(samples, memory, to); }, frames, 1);
}

} // namespace gr::sbldoa
