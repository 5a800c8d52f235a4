// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

#include "alternation.h"

namespace gr::sbldoa::SBLDOA_BUILD {

void Alternation::solve(const Samples& samples, int thinning, const Context& context, bool resumes) {
    d_keeps_dc = d_settings.keep_dc;
    alternate(samples, thinning, context, resumes);
    if (offset_is_carrier()) {
        d_keeps_dc = true;
        alternate(samples, thinning, context, false);
    }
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
    const bool warm = resumes && was_cleaned() && (is_short() || d_sweep.tail() < prior::lightest_tail / 2);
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
    if (warm || is_short() || !is_gaussian()) {
        clean(warm, std::ldexp(1.0, change));
    }
    d_empty = count(d_subspace.rows()) < 2;
    if (!d_empty && !is_short()) {
        d_subspace.set_distortion(prior::restored_distortion * square(d_frame.clipped_share()));
        d_subspace.model_noise();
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
    d_subspace.set_distortion(0);
    d_subspace.decompose(d_moments, was_cleaned());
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
void Alternation::measure(const Snapshots& samples, double scale, bool with_spectrum) {
    d_samples = &samples;
    d_moments.measure(samples, scale);
    d_moments.centre(!d_keeps_dc && d_frame.samples().present >= prior::shortest_for_offsets);
    d_subspace.decompose(d_moments, was_cleaned());
    if (with_spectrum && !d_subspace.rows().empty()) {
        const int first = d_subspace.first_quiet();
        d_subspace.beams(first, std::min(first + 3, count(d_subspace.rows())), d_directions);
        d_beams.form(samples, d_directions, 0);
        d_oversampling = d_beams.oversampling();
    }
    if (&samples == &d_frame.samples()) {
        d_subspace.beams(0, std::min(count(d_subspace.rows()), max_paths + 4), d_eigenbeams);
    }
    const double snapshots = samples.present / d_oversampling;
    d_subspace.count_waveforms(snapshots);
    if (!d_moments.is_centred()) {
        return;
    }
    const auto mean = d_subspace.rows().empty() ? Subspace::Mean::offset : d_subspace.judge_mean();
    if (mean == Subspace::Mean::offset || d_frame.has_offset()) {
        d_frame.remove_offset(d_moments.mean());
    } else if (mean == Subspace::Mean::signal) {
        d_moments.centre(false);
        d_subspace.decompose(d_moments, was_cleaned());
        d_subspace.count_waveforms(snapshots);
    }
}

bool Alternation::is_gaussian() {
    if (d_frame.has_holes() || d_frame.clipped_share() > 0) {
        return false;
    }
    measure(d_frame.samples(), 1, true);
    double offset = 0;
    for (const Precise& each : d_frame.offset()) {
        offset += std::norm(each);
    }
    if (offset * prior::resolution * prior::sample_size > d_subspace.noise()) { // its rounding has hidden the noise
        measure(d_frame.samples(), 1, true);
    }
    const bool has_mean = !d_keeps_dc && !d_frame.has_offset();
    Beams::kurtoses(d_frame.samples(), d_eigenbeams, has_mean ? d_moments.mean().data() : nullptr, d_kurtoses);
    const double allowed = 2 + prior::harmless_kurtosis + 3 * prior::chance / std::sqrt(d_subspace.snapshots());
    // A Gaussian's kurtosis is 2 plus its squared noncircularity: 3 if it is real-valued.
    const auto is_within = [&](int k) {
        return d_kurtoses[k] < allowed ||
               d_kurtoses[k] < allowed + std::norm(d_subspace.pseudo_covariance(d_eigenbeams[k], d_eigenbeams[k]));
    };
    int beam = 0;
    while (beam < d_eigenbeams.size() && is_within(beam)) {
        ++beam;
    }
    if (beam == d_eigenbeams.size()) {
        return true;
    }
    d_frame.restore_offset(); // impulses spoil a mean
    return false;
}

void Alternation::clean(bool warm, double rescale) {
    d_work = 0;
    d_resumed = warm && resume_sweep(rescale);
    if (!d_resumed) {
        begin_sweep();
    }
    for (int round = 0, searches = 0; d_resumed || count(d_subspace.rows()) >= 2; ++round) {
        const double noise_change = round == 0 && d_resumed ? 0 : run_sweep(round);
        measure(d_sweep.cleaned(), d_sweep.scale(), !is_short() || round == (d_resumed ? 0 : 1));
        if (count(d_subspace.rows()) < 2) {
            return;
        }
        predict(d_sweep.noise());
        const bool settled = has_settled(noise_change);
        if (d_sweep.step() > 1) {
            if (settled || round >= prior::most_rounds / 2 || d_work > prior::pass_budget / 2) {
                d_sweep.begin(1);
            }
            continue;
        }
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
    d_sweep.begin(1);
    d_sweep.set_noise(d_sweep.noise() * square(rescale), d_sweep.tail());
    const double allowed = prior::settled_noise + prior::chance / std::sqrt(elements() * d_frame.samples().present);
    return !d_sweep.has_bursts() && std::abs(d_sweep.run(d_mixing, prior::first_rounds)) < allowed;
}

//! Starts from limited samples, and on a long frame from a share of them.
void Alternation::begin_sweep() {
    if (is_short()) {
        d_search.clear();
    }
    d_oversampling = 1;
    d_sweep.begin(step_for(d_frame.samples(), std::max(prior::sample_size, 8 * elements())));
    if (d_sweep.cleaned().present < std::min<double>(prior::short_frame, d_frame.samples().present)) {
        d_sweep.begin(1);
    }
    d_sweep.limit();
    measure(d_sweep.cleaned(), 1, false);
    if (count(d_subspace.rows()) >= 2) {
        predict(is_short() ? d_sweep.level() : 0); // among many, no single impulse makes an eigenvalue
    } else {
        d_mixing.columns.reshape(0, vectors_for(elements()));
        d_mixing.whitening = d_subspace.whitening();
    }
    d_sweep.set_noise(d_subspace.noise() / 2, prior::first_tail);
}

//! Models the signal for the next sweep. A long frame's eigenvectors do that as well as any paths, and need no search.
void Alternation::predict(double residual) {
    std::swap(d_mixing, d_last_mixing);
    Context context = d_context;
    context.is_final = false;
    const double spread = d_subspace.noise() * std::sqrt(count(d_subspace.rows()) / d_subspace.snapshots());
    context.least_power =
        d_sweep.has_bursts() ? 0 : std::max(prior::limiter_distortion * residual, prior::self_sustaining * spread);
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
    d_mixing.columns.reshape(d_space.size() * width, vectors_for(elements()));
    for (int m = 0; m < d_mixing.columns.size(); ++m) {
        const auto size = static_cast<float>(std::sqrt(d_space.powers[m / width] / width));
        assign_times(d_mixing.columns[m], d_space.vectors[m / width],
                     m % width == 0 ? Complex(size) : Complex(0, size));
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
