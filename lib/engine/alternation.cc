// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

#include "alternation.h"

namespace gr::sbldoa::SBLDOA_BUILD {

Alternation::Alternation(const Settings& settings)
    : response(settings.antennas),
      frame(settings),
      sweep(frame),
      subspace(settings),
      coupling(settings.antennas, response),
      fit(response, subspace, coupling),
      search(settings, response, subspace, coupling, fit),
      paths(response, subspace, fit, tiles),
      d_settings(settings) {}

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
    if (d_empty || !frame.has_offset() || count(subspace.rows()) < prior::fewest_for_carrier ||
        frame.offsets_are_equal()) {
        return false;
    }
    subspace.constant_target(frame.offset(), d_targets);
    return search.is_plane_wave(d_targets);
}

void Alternation::alternate(const Samples& samples, int thinning, const Context& context, bool resumes) {
    const bool was_short = is_short();
    d_had_offset = frame.has_offset();
    d_last_offset = frame.offset();
    frame.load(samples, thinning);
    const int change = d_exponent - frame.exponent();
    resumes = resumes && !d_empty && std::abs(change) < prior::widest_level_change && was_short == is_short();
    const bool warm = resumes && was_cleaned() && (is_short() || sweep.tail() < prior::lightest_tail / 2);
    d_exponent = frame.exponent();
    d_empty = frame.samples().present == 0;
    if (d_empty) {
        return;
    }
    if (!resumes) {
        search.clear();
    }
    fit.work = 0;
    d_context = context;
    subspace.set_distortion(square(frame.clipped_share()));
    if (warm || is_short() || !is_gaussian()) {
        clean(warm, std::ldexp(1.0, change));
    }
    d_empty = count(subspace.rows()) < 2;
    if (!d_empty && !is_short()) {
        // A crowd's kurtosis looks like impulses. If the sweep has found none, it has only blurred the lower floor.
        if (was_cleaned() && sweep.tail() > prior::lightest_tail / 2 && !frame.has_holes() &&
            frame.clipped_share() == 0 && subspace.may_hide_crowd()) {
            measure(frame.samples(), 1, true);
        }
        subspace.set_distortion(prior::restored_distortion * square(frame.clipped_share()));
        subspace.model_noise();
        tiles.cut(*d_samples);
        subspace.find_scatter(tiles);
        conclude();
    }
}

void Alternation::explain(const std::vector<Precise>& covariance, double snapshots, const TileSamples& given,
                          const Context& context) {
    const int elements = response.elements();
    double largest = 0;
    for (int n = 0; n < elements; ++n) {
        largest = std::max(largest, covariance[n * elements + n].real());
    }
    d_exponent = largest > 0 ? std::max(std::ilogb(largest) / 2, -500) : 0;
    d_moments.adopt(covariance, elements, std::ldexp(1.0, -2 * d_exponent), std::max(snapshots, 1.0));
    d_samples = nullptr;
    subspace.set_distortion(0);
    subspace.decompose(d_moments, was_cleaned());
    subspace.count_waveforms(snapshots);
    subspace.model_noise();
    d_empty = count(subspace.rows()) < 2;
    if (!d_empty) {
        tiles.adopt(given);
        subspace.find_scatter(tiles);
        fit.work = 0;
        search.prepare(context);
        search.search();
    }
}

//! Finds the waveforms in some snapshots, and takes the frame's DC offsets out if it has any.
void Alternation::measure(const Snapshots& samples, double scale, bool with_spectrum) {
    d_samples = &samples;
    d_moments.measure(samples, scale);
    d_moments.centre(!d_keeps_dc && frame.samples().present >= prior::shortest_for_offsets);
    subspace.decompose(d_moments, was_cleaned());
    if (with_spectrum && !subspace.rows().empty()) {
        const int first = subspace.first_quiet();
        subspace.beams(first, std::min(first + 3, count(subspace.rows())), d_directions);
        d_beams.form(samples, d_directions, 0);
        d_oversampling = d_beams.oversampling();
    }
    if (&samples == &frame.samples()) {
        subspace.beams(0, std::min(count(subspace.rows()), max_paths + 4), d_eigenbeams);
    }
    const double snapshots = samples.present / d_oversampling;
    subspace.count_waveforms(snapshots);
    if (!d_moments.is_centred()) {
        return;
    }
    const auto mean = subspace.rows().empty() ? Subspace::Mean::offset : subspace.judge_mean();
    if (mean == Subspace::Mean::offset || frame.has_offset()) {
        frame.remove_offset(d_moments.mean());
    } else if (mean == Subspace::Mean::signal) {
        d_moments.centre(false);
        subspace.decompose(d_moments, was_cleaned());
        subspace.count_waveforms(snapshots);
    }
}

bool Alternation::is_gaussian() {
    if (frame.has_holes() || frame.clipped_share() > 0) {
        return false;
    }
    measure(frame.samples(), 1, true);
    double offset = 0;
    for (const Precise& each : frame.offset()) {
        offset += std::norm(each);
    }
    if (offset * prior::resolution * prior::sample_size > subspace.noise()) { // its rounding has hidden the noise
        measure(frame.samples(), 1, true);
    }
    const bool has_mean = !d_keeps_dc && !frame.has_offset();
    const double kurtosis =
        Beams::kurtosis(frame.samples(), d_eigenbeams, has_mean ? d_moments.mean().data() : nullptr);
    if (kurtosis < 2 + prior::harmless_kurtosis + 3 * prior::chance / std::sqrt(subspace.snapshots())) {
        return true;
    }
    frame.restore_offset(); // impulses spoil a mean
    return false;
}

void Alternation::clean(bool warm, double rescale) {
    d_work = 0;
    d_resumed = warm && resume_sweep(rescale);
    if (!d_resumed) {
        begin_sweep();
    }
    for (int round = 0, searches = 0; d_resumed || count(subspace.rows()) >= 2; ++round) {
        const double noise_change = round == 0 && d_resumed ? 0 : run_sweep(round);
        measure(sweep.cleaned(), sweep.scale(), !is_short() || round == (d_resumed ? 0 : 1));
        if (count(subspace.rows()) < 2) {
            return;
        }
        predict(sweep.noise());
        const bool settled = has_settled(noise_change);
        if (sweep.step() > 1) {
            if (settled || round >= prior::most_rounds / 2 || d_work > prior::pass_budget / 2) {
                sweep.begin(1);
            }
            continue;
        }
        const bool last = round + 1 >= prior::most_rounds || d_work > prior::pass_budget;
        if (!settled && !last) {
            continue;
        }
        if (!is_short() || search.confirm()) {
            return;
        }
        // A short frame's search may find what the cleaning should have known.
        search.prepare(d_context);
        search.search();
        predict_paths();
        if (last || ++searches > prior::screened || has_settled(0)) {
            return;
        }
    }
}

//! Sweeps until the noise is near what this model leaves. Returns its last change.
double Alternation::run_sweep(int round) {
    const double near = (is_short() && round > 0 ? 1 : prior::chance) * prior::settled_noise;
    const double samples = response.elements() * sweep.cleaned().present;
    const double pass_work = samples * square(d_mixing.columns.size());
    d_work += samples * response.elements() + pass_work;
    double change = sweep.run(d_mixing, round > 0 && sweep.is_fresh() ? prior::first_rounds : prior::later_rounds);
    for (int pass = 1; pass < prior::most_passes && std::abs(change) > near && d_work < prior::pass_budget; ++pass) {
        d_work += pass_work;
        change = sweep.run(d_mixing, prior::later_rounds);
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
        frame.remove_offset(d_last_offset);
    }
    sweep.begin(1);
    sweep.set_noise(sweep.noise() * square(rescale), sweep.tail());
    const double allowed =
        prior::settled_noise + prior::chance / std::sqrt(response.elements() * frame.samples().present);
    return !sweep.has_bursts() && std::abs(sweep.run(d_mixing, prior::first_rounds)) < allowed;
}

//! Starts from limited samples, and on a long frame from a share of them.
void Alternation::begin_sweep() {
    if (is_short()) {
        search.clear();
    }
    d_oversampling = 1;
    sweep.begin(step_for(frame.samples(), std::max(prior::sample_size, 8 * response.elements())));
    if (sweep.cleaned().present < std::min<double>(prior::short_frame, frame.samples().present)) {
        sweep.begin(1);
    }
    sweep.limit();
    const bool had_offset = frame.has_offset();
    measure(sweep.cleaned(), 1, false);
    if (frame.has_offset() && !had_offset) { // the limiter's level has changed
        sweep.begin(sweep.step());
        sweep.limit();
        measure(sweep.cleaned(), 1, false);
    }
    if (count(subspace.rows()) >= 2) {
        predict(is_short() ? sweep.level() : 0); // among many, no single impulse makes an eigenvalue
    } else {
        d_mixing.columns.reshape(0, response.vectors());
        d_mixing.whitening = subspace.whitening();
    }
    sweep.set_noise(subspace.noise() / 2, prior::first_tail);
}

//! Models the signal for the next sweep. A long frame's eigenvectors do that as well as any paths, and need no search.
void Alternation::predict(double residual) {
    std::swap(d_mixing, d_last_mixing);
    Context context = d_context;
    context.is_final = false;
    const double spread = subspace.noise() * std::sqrt(count(subspace.rows()) / subspace.snapshots());
    context.least_power =
        sweep.has_bursts() ? 0 : std::max(prior::limiter_distortion * residual, prior::self_sustaining * spread);
    if (is_short()) {
        context.most_rank = subspace.rank_before_lone(std::min(subspace.rank() + 1, subspace.most_rank()));
        search.prepare(context);
        search.track();
        return predict_paths();
    }
    const int rank = subspace.rank_above(context.least_power);
    if (!subspace.real_targets(rank, d_targets)) {
        subspace.targets(rank, d_targets);
    }
    const int width = d_targets.real ? 1 : 2;
    d_mixing.whitening = subspace.whitening();
    d_mixing.columns.reshape(d_targets.size() * width, response.vectors());
    for (int m = 0; m < d_mixing.columns.size(); ++m) {
        const auto size = static_cast<float>(std::sqrt(d_targets.powers[m / width] / width));
        assign_times(d_mixing.columns[m], d_targets.vectors[m / width],
                     m % width == 0 ? Complex(size) : Complex(0, size));
    }
}

void Alternation::predict_paths() {
    paths.measure(search.best(), search.targets(), search.has_searched());
    paths.mix(search.best(), true, d_mixing);
    paths.add_spread(search.best(), d_mixing);
}

//! Whether the model has moved by little more than its own error, so that another round would gain nothing.
bool Alternation::has_settled(double noise_change) {
    const int columns = d_mixing.columns.size();
    if (std::abs(noise_change) > prior::settled_noise || columns != d_last_mixing.columns.size()) {
        return false;
    }
    d_last_basis.build(d_last_mixing.columns);
    d_directions.reshape(1, response.vectors());
    const Column moved = d_directions[0];
    double movement = 0;
    double growth = 0;
    for (int m = 0; m < columns; ++m) {
        assign(moved, d_mixing.columns[m]);
        d_last_basis.remove_from(moved);
        movement += dot(moved, moved) * 2 * subspace.snapshots() / subspace.noise();
        growth += std::log(dot(d_mixing.columns[m], d_mixing.columns[m]) /
                           dot(d_last_mixing.columns[m], d_last_mixing.columns[m]));
    }
    if (!d_resumed && std::abs(growth) > 2 * prior::settled_noise) {
        return false;
    }
    const double freedom = is_short() ? count(search.best().paths) : columns * (2 * count(subspace.rows()) - columns);
    return movement <= (is_short() && !d_resumed ? prior::settled_rough : prior::settled_model) * freedom;
}

void Alternation::conclude() {
    search.prepare(d_context);
    if (search.has_searched()) {
        search.track();
    }
    if (!search.has_searched() || !search.confirm()) {
        search.search();
    }
}

} // namespace gr::sbldoa::SBLDOA_BUILD
