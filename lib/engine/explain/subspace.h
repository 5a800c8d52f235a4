// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// Splits a covariance into waveforms and noise, without regard to where the waveforms come from.

#pragma once

#include "../../noise.h"
#include "../clean/pass.h"
#include "../simd/eigensystem.h"
#include "../simd/levels.h"
#include "tiles.h"

namespace gr::sbldoa::SBLDOA_BUILD {

//! The eigenvectors that some paths must span, in whitened channels.
struct SignalSpace {
    //! Complex ones stand for themselves and j times themselves. Real ones are those of the stacked real and
    //! imaginary parts, in which a real-valued waveform takes one dimension and any other two.
    bool real = false;
    Columns vectors;
    std::vector<double> powers;    //!< above the noise
    std::vector<double> sampling;  //!< the variance of each real entry that noise explains
    std::vector<double> artefacts; //!< the same from the waveforms that are left unexplained
    Levels artefact_penalty;       //!< the penalty of leaving them so
    double scatter = 0;            //!< the power in each dimension that is left unexplained as scatter
    double unevenness = 0;         //!< the noise, if its unevenness is unknown; else zero

    [[nodiscard]] int size() const { return vectors.size(); }
};

class Subspace {
public:
    explicit Subspace(const Settings& settings);

    //! Finds the eigenvectors, taking the noise as white. `moments` must outlive every later call.
    void decompose(const Moments& moments, bool cleaned);
    //! Counts the waveforms, given how many of the snapshots are independent.
    void count_waveforms(double snapshots);
    //! Counts again, allowing for noise that is not white and for more real-valued waveforms than elements. Cleaning
    //! leaves noise that is not quite circular, so it rules those out unless the user has asked for that many sources.
    void model_noise();
    //! Turns the waveforms' eigenvectors as further passes would, to first order.
    void catch_up(const Pass& pass);
    //! Finds the eigenvalues that hold no waveform of their own, but only further paths of the stronger ones.
    void find_scatter(Tiles& tiles);

    [[nodiscard]] const std::vector<int>& rows() const { return d_rows; }
    //! Per element: what evens out the noise, or zero for a channel that holds nothing.
    [[nodiscard]] const std::vector<Lanes>& whitening() const { return d_whitening; }
    [[nodiscard]] float scale(int element) const { return floats(d_whitening.data())[element]; }
    //! Whether a channel has far more noise of its own than the others.
    [[nodiscard]] bool is_loud(int element) const { return square(scale(element)) * prior::uneven_noise_reach < 1; }
    [[nodiscard]] double snapshots() const { return d_snapshots; }
    //! The whitened noise's power in each channel.
    [[nodiscard]] double noise() const { return noise_beyond(d_rank) * (d_augmented ? 2 : 1); }

    //! Whether there are so many real-valued waveforms that only the real eigenvectors show the noise.
    [[nodiscard]] bool is_augmented() const { return d_augmented; }
    //! Whether the noise is too far from white for any model here.
    [[nodiscard]] bool is_rough() const { return d_rough; }
    //! Takes a rough floor out of the covariance, but for what lies within `basis`, which holds `rank` waveforms.
    void keep_only(const Basis& basis, int rank, double snapshots);
    [[nodiscard]] const Columns& vectors() const { return d_vectors; }
    [[nodiscard]] double value(int k) const { return d_values[k]; }
    [[nodiscard]] double median() const { return d_values[(dimensions() + strong_rank()) / 2]; }
    [[nodiscard]] int rank() const { return d_rank; }
    [[nodiscard]] bool is_scatter(int k) const { return k < count(d_scatter) && d_scatter[k].is_all; }
    //! Whether any eigenvalue was shown to copy the stronger ones' modulation.
    [[nodiscard]] bool has_copies() const { return d_has_copies; }
    //! How many of the first `rank` eigenvalues are waveforms of their own.
    [[nodiscard]] int waveforms_in(int rank) const;
    //! The mean power of the scatter in each dimension beyond the first `rank`.
    [[nodiscard]] double scatter_beyond(int rank) const;
    //! Whether the last of the first `rank` eigenvalues is diffuse scatter, for which no path should stand.
    [[nodiscard]] bool ends_in_scatter(int rank) const;
    [[nodiscard]] int most_rank() const;
    //! The waveforms that are too strong for any kind of noise.
    [[nodiscard]] int strong_rank() const { return rank_above(prior::uneven_noise_reach * noise()); }
    [[nodiscard]] int rank_above(double least_power) const;
    [[nodiscard]] double power(int k) const;
    //! Makes `direction` a unit vector outside the first `rank` eigenvectors. Returns the power above the noise along
    //! it.
    double power_outside(int rank, Column direction) const;
    [[nodiscard]] bool is_clear_of_distortion(int k) const { return power(k) > d_distortion * power(0); }
    [[nodiscard]] double significance_of(int k) const;
    //! The penalty of calling every waveform from this one on an artefact.
    [[nodiscard]] Levels artefact_penalty(int k) const;
    //! The share of the signal that faults of the samples, such as clipping, have scattered.
    void set_distortion(double share) { d_distortion = share; }
    //! Whether any waveform, or one channel's own, stands far above the noise.
    [[nodiscard]] bool stands_above_noise() const;
    //! The power of all the waveforms in one element.
    [[nodiscard]] double signal_in(int element) const;

    //! Beams, for samples that are not whitened, along a few eigenvectors at the noise floor, whatever the rank.
    void quiet_beams(Columns& to) const;

    enum class Mean { chance, signal, offset };
    //! What the mean is, if the moments are centred.
    [[nodiscard]] Mean judge_mean() const;

    void signal_space(int rank, SignalSpace& to) const;
    //! The eigenvector that a constant on the channels would be.
    void constant_space(const std::vector<Precise>& constant, SignalSpace& to) const;
    //! The real eigenvectors within those, if there are fewer than twice as many.
    bool real_space(int rank, SignalSpace& to);
    //! The pseudo-covariance of the outputs along two whitened vectors.
    [[nodiscard]] Precise pseudo_covariance(ConstColumn a, ConstColumn b) const;

private:
    void solve();
    void find_rank();
    void fit_noise();
    void fit_rough_noise();
    [[nodiscard]] bool has_noncircular_floor() const;
    void try_augmented();
    [[nodiscard]] double isotropic_gain(int k) const;
    template <class Value>
    void describe(SignalSpace& to, int rank, bool real, Value value) const;
    //! A small part of what sampling leaves between eigenvectors anyway.
    [[nodiscard]] double tolerance() const { return 0.02 / std::sqrt(d_moments->snapshots() + 1); }
    [[nodiscard]] int dimensions() const { return count(d_values); }
    [[nodiscard]] double noise_beyond(int rank) const;
    [[nodiscard]] Precise covariance(int i, int j) const;

    bool d_noncircular;
    int d_sources;
    NoiseModel d_noise_model;
    const Moments* d_moments = nullptr;
    std::vector<int> d_rows;
    std::vector<Lanes> d_whitening;
    std::vector<Precise> d_shared; //!< noise that the rows share
    Eigensystem d_eigen;
    Columns d_vectors, d_directions;
    struct Scatter {
        double power;
        bool is_all;
    };
    std::vector<Scatter> d_scatter; //!< per eigenvalue; empty if there is none
    bool d_has_copies = false;
    std::vector<double> d_values, d_tails; //!< the eigenvalues, and their sums from each one on
    std::vector<Precise> d_work;
    double d_snapshots = 0;
    double d_distortion = 0;
    bool d_rough = false;
    int d_rank = 0;
    bool d_augmented = false;
    bool d_cleaned = false;
};

} // namespace gr::sbldoa::SBLDOA_BUILD
