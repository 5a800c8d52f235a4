// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

#include <gnuradio/sbldoa/batch.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>

namespace gr::sbldoa {
namespace {

class Poller {
public:
    static constexpr std::chrono::milliseconds period{100};

    explicit Poller(const Frames& frames) : d_frames(frames) {}

    bool operator()() {
        if (const auto now = Clock::now(); now - d_last > period) {
            d_last = now;
            d_frames.poll();
        }
        return true;
    }

private:
    using Clock = std::chrono::steady_clock;
    const Frames& d_frames;
    Clock::time_point d_last = Clock::now();
};

template <class Solve, class GoesOn>
Packed run(Solve solve, GoesOn&& goes_on, const Frames& frames, std::ptrdiff_t from, std::ptrdiff_t to) {
    constexpr std::ptrdiff_t usual_width = 24;
    Packed packed;
    packed.values.reserve(usual_width * (to - from));
    Estimate estimate;
    Samples samples = frames.first;
    for (auto index = from; index < to && goes_on(); ++index) {
        samples.data = frames.first.data + index * frames.stride;
        solve(samples, estimate);
        append(estimate, packed);
    }
    return packed;
}

} // namespace

void append(const Estimate& estimate, Packed& packed) {
    using Emitter = Estimate::Emitter;
    using Reflection = Estimate::Reflection;
    const auto faults = {&estimate.dead_channels, &estimate.inverted_channels, &estimate.unsynchronised_channels};
    auto& values = packed.values;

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
    const auto solve = [&](const Samples& samples, Estimate& estimate) { solver.solve(samples, estimate); };
    if (threads <= 1 || frames.count <= 1) {
        return run(solve, Poller(frames), frames, 0, frames.count);
    }
    // Frames differ in cost, so the threads draw on several shares each.
    const auto shares = std::min<std::ptrdiff_t>(frames.count, std::ptrdiff_t{8} * threads);
    std::vector<Packed> parts(shares);
    std::atomic<std::ptrdiff_t> next{0};
    std::atomic<bool> wanted{true};
    const auto work = [&](auto goes_on) {
        for (auto share = next++; share < shares; share = next++) {
            parts[share] =
                run(solve, goes_on, frames, frames.count * share / shares, frames.count * (share + 1) / shares);
        }
    };
    std::vector<std::future<void>> workers(std::min<std::ptrdiff_t>(threads, shares) - 1);
    for (auto& worker : workers) {
        worker = std::async(std::launch::async, work, [&] { return wanted.load(); });
    }
    try {
        Poller poller(frames);
        work(std::ref(poller));
        for (const auto& worker : workers) {
            while (worker.wait_for(Poller::period) != std::future_status::ready) {
                poller();
            }
        }
    } catch (...) {
        wanted = false;
        throw;
    }
    for (auto& worker : workers) {
        worker.get();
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

Packed follow(Solver& solver, ArrayMemory& memory, const Frames& frames) {
    const auto solve = [&](const Samples& samples, Estimate& estimate) { solver.follow(samples, memory, estimate); };
    return run(solve, Poller(frames), frames, 0, frames.count);
}

} // namespace gr::sbldoa
