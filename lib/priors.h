// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// What the solver assumes of the world, the thresholds of its search, and the limits on its work, each with its reason.
// Penalties are in nats: a penalty of 7 stands for odds of 1 in 1100.

#pragma once

#include <array>
#include <complex>

namespace gr::sbldoa::prior {

// ---- The samples

//! Float products resolve no more than this share of the strongest eigenvalue, so it counts as noise.
constexpr double resolution = 1e-7;
//! Below this many snapshots, or this many for each element, the covariance is too rough to predict the samples.
constexpr int short_frame = 64, fewest_per_element = 4;
//! Below this many snapshots a signal is too often constant by chance for a constant to be called an offset.
constexpr int shortest_for_offsets = 32;
//! On this many elements, an offset that is a plane wave with these log odds is a carrier at 0 Hz. That is, unless its
//! channels are equal to this squared coherence.
constexpr int fewest_for_carrier = 4;
constexpr double carrier_odds = 5, equal_offsets = 0.9;
//! A signal's own mean has at most this many times the power of its modulation. Any more is an offset.
constexpr double most_mean = 10;
//! Before anything is known, samples are limited from this many times the geometric mean power of their louder part.
//! Gaussian samples exceed that 2% of the time, and keyed ones never.
constexpr float limiter_knee = 3;
//! A waveform in the sweep's model takes up impulses, and so would sustain itself. It enters only with this many times
//! the power by which sampling spreads the noise's eigenvalues.
constexpr double self_sustaining = 7;
//! Limiting distorts whatever the sweep's model lacks, into eigenvalues of up to this many times its residual's power.
constexpr double limiter_distortion = 1.5;
//! Samples are clipped if this share of their parts stands at the very same extreme value.
constexpr double clipped_share = 0.01;
//! Clipping a share s of the parts scatters about s^2 of the signal, and this much of that outlasts their restoring.
constexpr double restored_distortion = 0.1;
//! Cleaning shares noisy waveforms out a little wrongly, which turns an eigenvector by this times noise / its power.
constexpr double cleaning_bias = 0.1;
//! The n samples of a channel or a snapshot are modelled wrongly, and not hit by impulses, if their mean weight is
//! under the first, and under 1 by the second over the root of n, which heavy tails rarely give. One of them with under
//! the third's share of that weight is an impulse all the same.
constexpr double misfit_weight = 0.75, misfit_margin = 2.3;
constexpr float impulse_among_misfits = 0.01F;
//! Degrees of freedom of the Student-t noise: where learning starts, and its range.
constexpr double first_tail = 2, heaviest_tail = 0.8, lightest_tail = 40;
//! A sample counts as an impulse above this many times the noise: 1 in 20,000 of Gaussian noise.
constexpr float impulse_power = 10;
//! A waveform's spike is an impulse if it has this many times its mean power, and its neighbours' too.
constexpr float spike_power = 20;
//! Standard deviations within which a statistic is put down to chance.
constexpr double chance = 4;

// ---- The pass over a long frame

//! Noise counts as Gaussian while under this share of the snapshots lies far out. Otherwise it has this tail.
constexpr double harmless_share = 0.005;
constexpr float pass_tail = 3;
//! A sample gives way to its prediction from this many times its variance on, unless the rest of its snapshot lies
//! the second times too far out.
constexpr float repair_knee = 2.5F, beyond_repair = 3;
//! A repair takes this many times a sample's variance out of Gaussian noise, which is put back.
constexpr double repaired_noise = 2;
//! Over the elements plus 1 plus half the tail, this is the share of R's error that the weights keep.
constexpr double weights_lean = 0.6;
//! However heavy the tails, no more than this share of the snapshots counts as lost.
constexpr double most_lost = 0.7;
//! A covariance that diverges from the last by more than this, beyond chance, is of another scene.
constexpr double large_change = 0.3;
//! Without a last frame, R is learnt from the frame's opening, which has at least this many snapshots an element.
constexpr int opening_per_element = 16;
//! The sweep also mends snapshots that are hit twice, and knows real-valued waveforms. That repays its time in a frame
//! under this long, or under the second times the squared share of snapshots that lie far out.
constexpr int swept_frame = 512, sweep_gain = 20000;
//! A run of this many loud snapshots is a burst. Its own may be the second times as loud as its least.
constexpr int shortest_burst = 10;
constexpr float burst_swing = 16;
//! A spark has this many times the frame's power, so that the rest of its snapshot leaves it this squared coherence
//! with its like. As an impulse it would keep under the third of its amplitude.
constexpr float spark_power = 10, spark_coherence = 0.8F, spark_root = 0.3F;
//! Impulses from all around put at most this share in one direction: the end of a line. This many of them are judged.
constexpr double sparks_by_chance = 0.25;
constexpr int judged_sparks = 48;

// ---- The noise

//! An eigenvalue is a waveform if noise reaches it with odds below this penalty.
constexpr double rank_penalty = 9;
//! The spread of the channels' log noise powers, about 1 dB, and its Student-t degrees of freedom: one may be far off.
constexpr double noise_spread = 0.2, noise_spread_tail = 4;
//! The spread of the correlation that coupling or noise from all around gives the channels.
constexpr double shared_noise_spread = 0.5;
//! Uneven noise alone rarely lifts an eigenvalue above this many times the floor.
constexpr double uneven_noise_reach = 4;
//! A channel is dead if all its power is under this share of the others' noise, or its signal under this of theirs.
constexpr double dead_power = 0.01, quiet_signal = 0.1;

// ---- Waveforms that are no emitter

//! An eigenvalue's excess may be an artefact. Artefacts have a heavy-tailed size, whose scale is a share of the noise
//! (more if its unevenness cannot be measured) plus a share of the strongest signal, whose response wanders: a little
//! on any array, and by a share of its squared stray, up to a limit.
constexpr double artefact_of_noise = 0.03, artefact_of_unmeasured_noise = 0.1;
constexpr double artefact_of_signal = 1e-3, artefact_of_stray = 0.2, most_wander = 0.03, artefact_tail = 2.5;
//! A waveform's leak into another path, and its image from IQ imbalance, have under these shares of its power.
constexpr double leaked_share = 0.1, image_share = 0.01;
//! Waveforms are copies if their squared correlation, at a lag of at most this, exceeds this.
constexpr int longest_echo = 16;
constexpr double copy_likeness = 0.5;

// ---- Tiles

//! A frame is sampled in this many tiles, and needs the second. They start at this length, a whole number of blocks.
constexpr int frame_tiles = 32, fewest_tiles = 4, shortest_tile = 32;
//! Within a tile, the drift of one emitter's paths leaves under this share of a beam unpredicted. A fast car leaves
//! 0.2.
constexpr double tile_drift = 0.35;
//! The mean magnitude of the coherence of one emitter's paths, if both fade as Rayleigh's, and the least that counts.
//! Two that stand for one moving path, within a beamwidth, have 0.39. Emitters that take turns have less than either.
constexpr double rayleigh_coherence = 0.785, fading_coherence = 0.6, moving_coherence = 0.25;
//! The envelopes of eigenvectors' beams overlap less than this only if emitters take turns. Slow fading comes near it.
constexpr double least_overlap = 0.5;
//! A reflection has at least this many times the power that scatter from all around would give its eigenvector, and
//! the second times the noise, which may hide such scatter.
constexpr double reflection_gap = 8, hidden_scatter = 0.5;
//! Each eigenvalue of diffuse scatter has under this many times the power of the next.
constexpr double scatter_step = 2.5;
//! Scatter changes about this many times during a covariance, however many snapshots that has.
constexpr double scatter_looks = 4;

// ---- The array

//! How far a real array lies from its model. Each channel has a phase error in radians and an error in its log
//! amplitude, and each path strays from the response on its own. All are rms.
struct Imperfection {
    double phase, amplitude, stray, penalty;
};
constexpr int imperfection_count = 16;
constexpr std::array<Imperfection, imperfection_count> imperfections{{
    {1e-5, 1e-5, 0, 1.2},   // none that the frame could show
    {0.002, 0.002, 0, 2.8}, // calibrated, from 0.1 to 3 degrees
    {0.006, 0.004, 0, 2.4},
    {0.017, 0.012, 0, 2},
    {0.05, 0.035, 0, 2},
    {0.01, 0.2, 0, 2.5}, // the phases alone were calibrated
    {0.05, 0.2, 0, 2.7},
    {0.13, 0.09, 0, 2.6}, // a calibration that has gone stale
    {0.48, 0.25, 0, 3.5},
    {1.8, 0.2, 0, 4.3},      // none at all
    {0.01, 0.01, 0.01, 3.5}, // antennas and surroundings that the model lacks
    {0.015, 0.015, 0.03, 3},
    {0.03, 0.03, 0.07, 3},
    {0.04, 0.04, 0.16, 3},
    {0.04, 0.04, 0.38, 3.5},
    {0.04, 0.04, 0.9, 4.3},
}};
//! The level of an ordinary calibration. Its errors can look just like a wave from another lobe, so however well one
//! bearing fits, a distant one stays possible unless this level rules it out.
constexpr int ordinary_level = 4;
//! A large stray is multipath, which does not average out over the elements. It moves a path by this many beamwidths
//! times its square.
constexpr double stray_pull = 0.45;
//! Matched dipoles have a kappa of 0.59 - 0.07j, and shorter or worse matched antennas less.
constexpr std::complex<double> kappa{0.4, -0.05};
constexpr double kappa_spread = 0.2, stated_kappa_spread = 0.03;
//! Strong coupling moves the lobes, so the search starts from each of these too.
constexpr std::array<std::complex<double>, 2> kappa_starts{{{0.25, 0}, {0.55, -0.07}}};
//! A stream's knowledge of the coupling stops at this spread and these odds, since the model is no better.
constexpr double least_kappa_spread = 0.01, surest_coupling = 6;
//! What it has learnt is wrong, as after multipath, with these odds.
constexpr double mislearnt_penalty = 3;
//! The spread of each part of a banded coupling's coefficients.
constexpr double tap_spread = 0.7;
//! In ranking paths, no more than this of the coupling's loss is undone: near a blind angle it is too uncertain.
constexpr double most_loss = 10;
//! The penalty of a dead or an inverted channel, and the probability at which it is named.
constexpr double fault_penalty = 6, named_fault = 0.9;

// ---- The paths

//! The penalty of an emitter whose eigenvalue is less than significant, beyond its own. It makes noise give a bearing
//! in under one frame in a thousand.
constexpr double faint_penalty = 7;
constexpr double emitter_penalty = 2, reflection_penalty = 5, elevation_penalty = 3.5;
//! Paths rarely cancel. Each multiple of the power received that they need, beyond the usual, has this penalty.
constexpr double cancellation_penalty = 0.5, usual_cancellation = 2;
//! The squared correlation that two emitters' waveforms usually have beyond chance. Its law has a heavy tail.
constexpr double usual_correlation = 0.02;
//! A waveform is real-valued if its quadrature holds under this many times the noise, beyond chance, and under this
//! share of the weakest waveform.
constexpr double quadrature_noise = 1.5, quadrature_share = 0.3;
//! Once this many emitters fill the array, more may hide behind them. A path that stands in for those is correlated
//! with the others, and is off by about this many beamwidths times that correlation.
constexpr int saturating_rank = 3;
constexpr double saturation_bias = 0.75;
//! A path is real-valued if its noncircularity is this high, and circular if its quadrature fits this share as well.
constexpr double nearly_all = 0.9;
//! Twice the standard error spans this share of the posterior.
constexpr double coverage = 0.9545;
//! Another possible bearing lies within this many standard errors: two, with a little to spare.
constexpr double reach = 1.9;

// ---- Work

//! A fit within chance ends the search if it has this many real degrees of freedom to spare.
constexpr int convincing_freedom = 6;
//! Beyond this rms error a fit may lack something large, and further kinds of hypothesis are proposed. An inverted
//! channel, or a model that would mislead the cleaning, leaves more than the second.
constexpr double poor_fit = 0.1, bad_fit = 0.2;
//! Ranks are tried upwards until this many in a row have failed to lead.
constexpr int idle_ranks = 3;
//! An eigenvalue's eigenvector is worth a scan from this significance on.
constexpr double scan_significance = 2;
//! A path's other lobes lie beyond this many beamwidths. The scan may miss this share of a narrow one's height, and
//! none can rival a path if the paths' sidelobes together stay under this.
constexpr double lobe_width = 1.0 / 3, scan_error = 0.15, harmless_sidelobes = 0.5;
//! A stream's frame starts from the last answer only if that placed each path within this many beamwidths.
constexpr double sure_place = 0.2;
//! A hypothesis that trails the best by this penalty is not pursued.
constexpr double pruning_margin = 7;
//! Beyond this many elements the channels' gains are not learnt one by one, and count as strays.
constexpr int most_gains = 32;
//! A run of Gauss-Newton steps, or of cleaning passes, ends at this many, or once a step gains less than this.
constexpr int most_steps = 14, most_rounds = 12;
constexpr double settled_gain = 0.25;
//! While the samples are being cleaned, a step this long is still so nearly linear that it needs no second.
constexpr double rough_gain = 10;
//! The noise has settled when its logarithm moves by less than this in a pass.
constexpr double settled_noise = 0.15;
//! Sweeps between two explanations, at most, and rounds in each snapshot: from the limiter's weights, and later.
constexpr int most_passes = 4, first_rounds = 3, later_rounds = 2;
//! Cleaning ends when the model moves by less than this many variances for each of its numbers. A step from the last
//! frame's model holds that frame's error too, and a long frame's steps are more exact, so both get the second.
constexpr double settled_rough = 2, settled_model = 4;
//! Points of the bearing scan in a beamwidth, and the least points x elements: few elements give narrow peaks once
//! some paths are taken out.
constexpr int scan_density = 6, least_scan = 640;
//! The same across the disc of direction cosines, which has at most this many to a side and takes at most this many
//! multiplications: about 50 ms. The best of its points, which hold every emitter's lobe, join the scan.
constexpr int disc_density = 4, widest_disc = 1024, raised_points = 384;
constexpr double disc_budget = 1e9;
//! Inverted channels and coherent pairs are ranked by their misfit before any fit. The best of each are fitted.
constexpr int fitted_inversions = 2, fitted_pairs = 3;
//! A short frame is cleaned again after a search has changed its model, at most this often.
constexpr int most_recleanings = 2;
//! Places from which a pair of coherent paths is sought, if they cover the array's range three to a beamwidth.
constexpr int pair_starts = 24;
//! Snapshots that suffice to judge the noise's spectrum and tails, and the waveforms' likeness.
constexpr int sample_size = 1024;
//! A stream searches afresh this often, so that nothing stale lives long.
constexpr int frames_between_searches = 32;
//! The same if the level has changed by this many octaves.
constexpr int widest_level_change = 8;
//! Multiplications that one frame's search and its cleaning may take: about 0.2 s each.
constexpr double search_budget = 4e8, pass_budget = 1 << 30;
//! Further couplings are started from only within this share of the budget, so that other ranks get their turn.
constexpr double starts_share = 0.25;
constexpr int most_samples = 1 << 25;

} // namespace gr::sbldoa::prior
