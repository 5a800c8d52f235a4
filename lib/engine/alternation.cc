// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

#include "alternation.h"

#include <numeric>

namespace gr::sbldoa::SBLDOA_BUILD {

void Alternation::solve(const Samples& samples, int thinning, const Context& context, bool resumes) {
    d_keeps_dc = d_settings.keep_dc;
    alternate(samples, thinning, context, resumes);
    if (offset_is_carrier()) {
        d_keeps_dc = true;
        alternate(samples, thinning, context, false);
    }
}

double Alternation::offset_power() const {
    const auto& offset = d_frame.offset();
    return std::accumulate(offset.begin(), offset.end(), 0.0,
                           [](double sum, Precise it) { return sum + std::norm(it); });
}

//! Whether the constant that was taken out is a plane wave. Converters give equal offsets, as a wave from broadside
//! does.
bool Alternation::offset_is_carrier() {
    if (d_empty || !d_frame.has_offset() || count(d_subspace.rows()) < prior::fewest_for_carrier ||
        d_frame.offsets_are_equal()) {
        return false;
    }
    d_subspace.constant_space(d_frame.offset(), d_space);
    return d_search.is_plane_wave(d_space);
}

void Alternation::alternate(const Samples& samples, int thinning, const Context& context, bool resumes) {
    const bool was_short = is_short();
    d_had_offset = d_frame.has_offset();
    d_last_offset = d_frame.offset();
    d_frame.load(samples, thinning);
    const int change = d_exponent - d_frame.exponent();
    resumes = resumes && !d_empty && std::abs(change) < prior::widest_level_change && was_short == is_short();
    d_exponent = d_frame.exponent();
    d_empty = d_frame.samples().present == 0;
    if (d_empty) {
        return;
    }
    if (!resumes) {
        d_search.clear();
    }
    d_search.renew_budget();
    d_context = context;
    d_subspace.set_distortion(square(d_frame.clipped_share()));
    clean(resumes ? std::ldexp(1.0, change) : 0);
    d_empty = count(d_subspace.rows()) < 2;
    if (!d_empty && !is_short()) {
        d_subspace.set_distortion(prior::restored_distortion * square(d_frame.clipped_share()));
        d_subspace.model_noise();
        if (!d_swept && d_pass.is_impulsive()) {
            d_subspace.catch_up(d_pass);
        }
        d_tiles.cut(*d_samples);
        d_subspace.find_scatter(d_tiles);
        conclude();
    }
}

void Alternation::explain(const std::vector<Precise>& covariance, double snapshots, const TileSamples& given,
                          const Context& context) {
    double largest = 0;
    for (int n = 0; n < elements(); ++n) {
        largest = std::max(largest, covariance[n * elements() + n].real());
    }
    d_exponent = largest > 0 ? std::max(std::ilogb(largest) / 2, -500) : 0;
    d_moments.adopt(covariance, elements(), std::ldexp(1.0, -2 * d_exponent), std::max(snapshots, 1.0));
    d_samples = nullptr;
    d_swept = d_passed = false;
    d_subspace.set_distortion(0);
    d_subspace.decompose(d_moments, false);
    d_subspace.count_waveforms(snapshots);
    d_subspace.model_noise();
    d_empty = count(d_subspace.rows()) < 2;
    if (!d_empty) {
        d_tiles.adopt(given);
        d_subspace.find_scatter(d_tiles);
        d_search.renew_budget();
        d_search.prepare(context);
        d_search.search();
    }
}

//! Finds the waveforms in some snapshots, and takes the frame's DC offsets out if it has any.
void Alternation::find_waveforms(Cleaned& samples, bool with_spectrum) {
    d_samples = &samples;
    d_moments.centre(!d_keeps_dc && d_frame.samples().present >= prior::shortest_for_offsets);
    d_subspace.decompose(d_moments, is_impulsive());
    if (with_spectrum && !d_subspace.rows().empty()) {
        d_subspace.quiet_beams(d_directions);
        d_beams.form(samples, d_directions);
        d_oversampling = d_beams.oversampling();
    }
    const double kept = d_swept ? 1 : 1 - d_pass.lost_share();
    const double snapshots = kept * samples.present / d_oversampling;
    d_subspace.count_waveforms(snapshots);
    if (!d_moments.is_centred()) {
        return;
    }
    const auto mean = d_subspace.rows().empty() ? Subspace::Mean::offset : d_subspace.judge_mean();
    if (mean == Subspace::Mean::offset || d_frame.has_offset()) {
        d_frame.remove_offset(d_moments.mean());
        for (int b = 0; b < samples.blocks; ++b) {
            for (int n = 0; n < samples.elements; ++n) {
                const Phasors offset = splat(Complex(d_moments.mean()[n])) * samples.roots[b];
                samples[b][n] -= where(is_present(d_frame.samples()[b][n]), offset);
            }
        }
    } else if (mean == Subspace::Mean::signal) {
        d_moments.centre(false);
        d_subspace.decompose(d_moments, is_impulsive());
        d_subspace.count_waveforms(snapshots);
    }
}

//! Starts from the last frame, whose amplitudes are to be multiplied by `rescale`, unless that is zero.
void Alternation::clean(double rescale) {
    const double snapshots = d_frame.samples().present;
    const bool was_swept = d_swept;
    const bool was_passed = std::exchange(d_passed, !is_short() && snapshots >= prior::fewest_per_element * elements());
    const bool is_damaged = d_frame.has_holes() || d_frame.clipped_share() > 0;
    d_swept = !d_passed;
    if (d_passed) {
        d_pass.run(d_moments, was_passed ? rescale : 0);
        const double repaid = std::max<double>(prior::swept_frame, prior::sweep_gain * square(d_pass.distant_share()));
        d_swept = !d_pass.has_bursts() && (is_damaged || (d_pass.is_impulsive() && snapshots < repaid));
    }
    if (d_swept) {
        return sweep(was_swept && rescale > 0, rescale);
    }
    find_waveforms(d_pass.cleaned(), true);
    if (offset_power() * prior::resolution * prior::sample_size > d_subspace.noise()) { // its rounding hid the noise
        d_pass.run(d_moments, 0);
        find_waveforms(d_pass.cleaned(), true);
    }
}

void Alternation::sweep(bool warm, double rescale) {
    d_work = 0;
    d_resumed = warm && resume_sweep(rescale);
    if (!d_resumed) {
        begin_sweep();
    }
    for (int round = 0, searches = 0; d_resumed || count(d_subspace.rows()) >= 2; ++round) {
        const double noise_change = round == 0 && d_resumed ? 0 : run_sweep(round);
        d_moments.measure(d_sweep.cleaned());
        find_waveforms(d_sweep.cleaned(), !is_short() || round == (d_resumed ? 0 : 1));
        if (count(d_subspace.rows()) < 2) {
            return;
        }
        predict(d_sweep.noise());
        const bool settled = has_settled(noise_change);
        const bool last = round + 1 >= prior::most_rounds || d_work > prior::pass_budget;
        if (!settled && !last) {
            continue;
        }
        if (!is_short() || d_search.confirm()) {
            return;
        }
        // A short frame's search may find what the cleaning should have known.
        d_search.prepare(d_context);
        d_search.search();
        predict_paths();
        if (last || ++searches > prior::most_recleanings || has_settled(0)) {
            return;
        }
    }
}

//! Sweeps until the noise is near what this model leaves. Returns its last change.
double Alternation::run_sweep(int round) {
    const double near = (is_short() && round > 0 ? 1 : prior::chance) * prior::settled_noise;
    const double samples = elements() * d_sweep.cleaned().present;
    const double pass_work = samples * square(d_mixing.columns.size());
    d_work += samples * elements() + pass_work;
    double change = d_sweep.run(d_mixing, round > 0 && d_sweep.is_fresh() ? prior::first_rounds : prior::later_rounds);
    for (int pass = 1; pass < prior::most_passes && std::abs(change) > near && d_work < prior::pass_budget; ++pass) {
        d_work += pass_work;
        change = d_sweep.run(d_mixing, prior::later_rounds);
    }
    return change;
}

//! Sweeps with the last frame's model. Returns whether that suits this frame.
bool Alternation::resume_sweep(double rescale) {
    for (int m = 0; m < d_mixing.columns.size(); ++m) {
        assign_times(d_mixing.columns[m], d_mixing.columns[m], static_cast<float>(rescale));
    }
    if (d_had_offset) {
        for (Precise& each : d_last_offset) {
            each *= rescale;
        }
        d_frame.remove_offset(d_last_offset);
    }
    d_sweep.begin();
    d_sweep.set_noise(d_sweep.noise() * square(rescale), d_sweep.tail());
    const double allowed = prior::settled_noise + prior::chance / std::sqrt(elements() * d_frame.samples().present);
    return std::abs(d_sweep.run(d_mixing, prior::first_rounds)) < allowed;
}

//! Starts from limited samples.
void Alternation::begin_sweep() {
    if (is_short()) {
        d_search.clear();
    }
    d_oversampling = 1;
    d_sweep.begin();
    d_sweep.limit();
    d_moments.measure(d_sweep.cleaned());
    find_waveforms(d_sweep.cleaned(), false);
    if (count(d_subspace.rows()) >= 2) {
        predict(is_short() ? d_sweep.level() : 0); // among many, no single impulse makes an eigenvalue
    } else {
        d_mixing.columns.clear();
        d_mixing.whitening = d_subspace.whitening();
    }
    d_sweep.set_noise(d_subspace.noise() / 2, prior::first_tail);
}

//! Models the signal for the next sweep. A long frame's eigenvectors do that even where no paths fit.
void Alternation::predict(double residual) {
    std::swap(d_mixing, d_last_mixing);
    Context context = d_context;
    context.is_final = false;
    const double spread = d_subspace.noise() * std::sqrt(count(d_subspace.rows()) / d_subspace.snapshots());
    context.least_power = std::max(prior::limiter_distortion * residual, prior::self_sustaining * spread);
    if (is_short()) {
        context.most_rank = std::min(d_subspace.rank() + 1, d_subspace.most_rank());
        d_search.prepare(context);
        d_search.track();
        return predict_paths();
    }
    const int rank = d_subspace.rank_above(context.least_power);
    if (!d_subspace.real_space(rank, d_space)) {
        d_subspace.signal_space(rank, d_space);
    }
    const int width = d_space.real ? 1 : 2;
    d_mixing.whitening = d_subspace.whitening();
    d_mixing.columns.clear();
    for (int k = 0; k < d_space.size(); ++k) {
        d_mixing.columns.append(d_space.vectors[k], std::sqrt(d_space.powers[k] / width), width);
    }
}

void Alternation::predict_paths() {
    d_paths.measure(d_search.best(), d_search.space(), d_search.has_searched());
    d_paths.mix(d_search.best(), true, d_mixing);
    d_paths.add_spread(d_search.best(), d_mixing);
}

//! Whether the model has moved by little more than its own error, so that another round would gain nothing.
bool Alternation::has_settled(double noise_change) {
    const int columns = d_mixing.columns.size();
    if (std::abs(noise_change) > prior::settled_noise || columns != d_last_mixing.columns.size()) {
        return false;
    }
    d_last_basis.build(d_last_mixing.columns);
    d_directions.reshape(1, vectors_for(elements()));
    const Column moved = d_directions[0];
    double movement = 0;
    double growth = 0;
    for (int m = 0; m < columns; ++m) {
        assign(moved, d_mixing.columns[m]);
        d_last_basis.remove_from(moved);
        movement += dot(moved, moved) * 2 * d_subspace.snapshots() / d_subspace.noise();
        growth += std::log(dot(d_mixing.columns[m], d_mixing.columns[m]) /
                           dot(d_last_mixing.columns[m], d_last_mixing.columns[m]));
    }
    if (!d_resumed && std::abs(growth) > 2 * prior::settled_noise) {
        return false;
    }
    const double freedom =
        is_short() ? count(d_search.best().paths) : columns * (2 * count(d_subspace.rows()) - columns);
    return movement <= (is_short() && !d_resumed ? prior::settled_rough : prior::settled_model) * freedom;
}

void Alternation::conclude() {
    d_search.prepare(d_context);
    if (d_search.has_searched()) {
        d_search.track();
    }
    if (!d_search.has_searched() || !d_search.confirm()) {
        d_search.search();
    }
}

} // namespace gr::sbldoa::SBLDOA_BUILD
