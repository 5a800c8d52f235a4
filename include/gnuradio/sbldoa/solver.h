// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// The gridless robust sparse Bayesian solver: complex snapshots in, bearings out.
// docs/method.md describes the model. Nothing here knows GNU Radio or Python.

#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace gr::sbldoa {

constexpr int max_paths = 16;
constexpr double no_power_db = -1000.0;

struct Settings {
    std::vector<std::array<double, 2>> positions; //!< (right, ahead) in wavelengths
    int coupling_taps = 0;                        //!< for uniform lines only
    bool line = false;
    std::array<double, 2> sector{-180.0, 180.0}; //!< degrees; a line's is centred on its broadside
    int sources = -1;                            //!< paths to report, or -1 to find the emitters
    bool noncircular = true;
    bool keep_dc = false;
};

//! One frame of (elements, snapshots) complex samples that someone else owns. Strides are in bytes.
struct Samples {
    const std::byte* data = nullptr;
    bool double_precision = false;
    int snapshots = 0;
    std::ptrdiff_t element_stride = 0;
    std::ptrdiff_t snapshot_stride = 0;
};

//! The fields mean what they do in Python's sbldoa.Result.
struct Estimate {
    struct Emitter {
        double angle, angle_std, power_db, noncircularity, phase_deg, elevation = 0;
    };
    struct Reflection {
        double angle, power_db, phase_deg, emitter;
    };

    std::vector<Emitter> emitters;
    std::vector<Reflection> reflections;
    std::vector<std::complex<double>> coupling;
    std::vector<int> dead_channels, inverted_channels, unsynchronised_channels;
    double array_error = 0.0;
    double noise_db = no_power_db;
    double outlier_fraction = 0.0;
    double dc_offset_db = no_power_db;
};

class Engine;

class Solver {
public:
    //! `instruction_set` is one of instruction_sets(), or empty for the fastest.
    explicit Solver(Settings settings, const std::string& instruction_set = "");
    ~Solver();
    Solver(const Solver&) = delete;
    Solver(Solver&&) = delete;
    Solver& operator=(const Solver&) = delete;
    Solver& operator=(Solver&&) = delete;

    //! Those that this build holds and this processor runs, fastest first.
    static std::vector<std::string> instruction_sets();

    [[nodiscard]] int elements() const { return static_cast<int>(d_settings.positions.size()); }

    //! Solves a frame on its own. Any number of threads may call this at once.
    void solve(const Samples& samples, Estimate& estimate);

    //! Solves a stream's next frame, starting from the answer to the one before.
    void follow(const Samples& samples, Estimate& estimate);

    //! Makes follow() start afresh.
    void reset();

private:
    Settings d_settings;
    std::unique_ptr<Engine> (*d_make_engine)(const Settings&);
    std::mutex d_idle_mutex;
    std::vector<std::unique_ptr<Engine>> d_idle;
    std::mutex d_stream_mutex;
    std::unique_ptr<Engine> d_stream;
};

} // namespace gr::sbldoa
