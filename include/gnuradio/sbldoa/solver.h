// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// The gridless solver: complex snapshots or their covariance in, bearings out.
// docs/method/solver.md describes the model. Nothing here knows GNU Radio or Python.

#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace gr::sbldoa {

constexpr int max_paths = 16, max_elements = 256;
constexpr double no_power_db = -1000.0;

using Precise = std::complex<double>;

//! An antenna array at one frequency. Matrices are stored row by row.
struct Antennas {
    std::vector<std::array<double, 2>> positions; //!< (right, ahead) in wavelengths
    bool line = false;
    std::array<double, 2> sector{-180.0, 180.0}; //!< degrees; a line's is centred on its broadside
    int coupling_taps = 0;                       //!< for uniform lines only
    //! The mutual impedances are modes x diag(impedances) x inverse_modes. All are empty if that model does not apply.
    std::vector<Precise> impedances, modes, inverse_modes;
    std::optional<Precise> kappa; //!< if the user has stated it
    //! A measured response, with a row of elements for each of the evenly spaced bearings from -180 degrees,
    //! and each row's rms relative error.
    std::vector<Precise> table;
    std::vector<double> table_stray;
    double bearing_error = 0; //!< degrees by which the whole table may be off
    //! After a calibration on an emitter: its bearing in degrees, and the share of its response, over a plane wave's,
    //! that was left to the antennas. The rest of their true coupling at that bearing was divided out of the samples.
    double beacon_bearing = 0;
    std::vector<Precise> beacon_pattern;
};

struct Settings {
    Antennas antennas;
    int sources = -1; //!< paths to report, or -1 to find the emitters
    bool noncircular = true;
    bool keep_dc = false;
    //! What each channel has been divided by since its converter, whose rails are then still found. May be empty.
    std::vector<Precise> channel_gains;
    //! The part of those gains that the solver is to divide out itself, as it reads the samples. May be empty.
    std::vector<Precise> pending_gains;
};

//! One frame of (elements, snapshots) complex samples that someone else owns. Each element's may lie anywhere.
struct Samples {
    const std::byte* const* rows = nullptr;
    std::ptrdiff_t start = 0; //!< bytes into each row
    bool double_precision = false;
    int snapshots = 0;
    std::ptrdiff_t snapshot_stride = 0; //!< bytes

    [[nodiscard]] const std::byte* at(int element, int snapshot) const {
        return rows[element] + start + snapshot * snapshot_stride;
    }
};

//! A sample of a covariance's snapshots that someone else owns, as (count, elements, cells). Each tile is so short and
//! narrow that one emitter has rank one in it. A cell of zeros is missing.
struct TileSamples {
    const std::complex<float>* data = nullptr;
    int count = 0, elements = 0, cells = 0;
};

//! What a stream has shown of the antennas' coupling so far.
struct ArrayMemory {
    static constexpr int sectors = 16;

    Precise kappa;
    double precision = 0;              //!< of each part of kappa; zero while nothing is known
    double log_odds = 0;               //!< that the antennas couple at all
    std::array<int, sectors> visits{}; //!< frames learnt from, by the bearing of their first path
};

//! The fields mean what they do in Python's sbldoa.Result.
struct Estimate {
    struct Emitter {
        double angle, angle_std, power_db, noncircularity, phase_deg, elevation;
    };
    struct Reflection {
        double angle, power_db, phase_deg, emitter;
    };

    std::vector<Emitter> emitters;
    std::vector<Reflection> reflections;
    std::vector<Precise> coupling;
    std::vector<int> dead_channels, inverted_channels, unsynchronised_channels;
    double array_error = 0.0;
    double noise_db = no_power_db;
    double outlier_fraction = 0.0;
    double dc_offset_db = no_power_db;
    double clipped_fraction = 0.0;
    Precise kappa;
};

//! A frame's estimate for chosen bearings, with a row of snapshots and a row of elements for each.
struct Separation {
    Estimate estimate;
    std::vector<Precise> waveforms, responses;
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

    [[nodiscard]] int elements() const { return static_cast<int>(d_settings.antennas.positions.size()); }
    //! Work is bounded: of a frame with more snapshots than this, an evenly spread share is used.
    [[nodiscard]] int longest_frame() const;

    //! Solves a frame on its own. Any number of threads may call this, `separate` and `explain` at once.
    void solve(const Samples& samples, Estimate& estimate);
    //! Solves a frame of at most longest_frame() on its own, and separates the paths at `bearings`, in degrees.
    Separation separate(const Samples& samples, const std::vector<double>& bearings);
    //! Explains the mean of x x^H over `snapshots` independent ones. Without tiles, each eigenvalue is a waveform.
    Estimate explain(const std::vector<Precise>& covariance, double snapshots, const TileSamples& tiles,
                     ArrayMemory& memory);

    //! Solves a stream's next frame, starting from the answer to the one before.
    void follow(const Samples& samples, ArrayMemory& memory, Estimate& estimate);
    //! Separates the paths at `bearings` in the frame that follow() last solved.
    Separation separate_last(const std::vector<double>& bearings);
    //! Makes follow() start afresh.
    void reset();

    //! For tests. The response to a wave and its derivatives, each a row of elements: see Response::differentiate.
    std::vector<Precise> differentiate(double place, double height, const std::vector<Precise>& coupling);
    //! For tests. -ln of the evidence for explain()'s answer, under each of the array's possible imperfections.
    std::vector<double> costs(const std::vector<Precise>& covariance, double snapshots);

private:
    [[nodiscard]] int thinning(const Samples& samples) const { return (samples.snapshots - 1) / longest_frame() + 1; }
    void check_covariance(const std::vector<Precise>& covariance) const;
    template <class Job>
    void with_idle_engine(int snapshots, Job job);

    Settings d_settings;
    std::unique_ptr<Engine> (*d_make_engine)(const Settings&);
    std::mutex d_idle_mutex;
    std::vector<std::unique_ptr<Engine>> d_idle;
    std::mutex d_stream_mutex;
    std::unique_ptr<Engine> d_stream;
};

} // namespace gr::sbldoa
