// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

#include "pass.h"

namespace gr::sbldoa::SBLDOA_BUILD {

void Pass::run(Moments& moments, double rescale) {
    const int blocks = d_frame.samples().blocks;
    const auto settle = [&](int first_blocks, Change change) {
        for (int steps = 0; steps < prior::most_rounds && change != Change::none; ++steps) {
            change = step(moments, first_blocks);
        }
    };
    d_sparks.clear();
    d_has_bursts = false;
    Change change = Change::large;
    if (rescale > 0) {
        for (Precise& entry : d_model.mean) {
            entry *= rescale;
        }
        for (Precise& entry : d_model.covariance) {
            entry *= square(rescale);
        }
        invert();
        change = step(moments, blocks);
    }
    if (change == Change::large) {
        const int opening = vectors_for(std::max(prior::sample_size, prior::opening_per_element * elements()));
        start();
        settle(opening, 2 * opening <= blocks ? Change::large : Change::none);
        change = step(moments, blocks);
    }
    settle(blocks, change);
    settle(blocks, find_sparks() ? Change::large : Change::none);
}

//! Starts from unrelated channels at the level of the louder samples.
void Pass::start() {
    const int size = elements();
    const float level = d_frame.level(0, size, d_frame.level(0, size, 0));
    d_impulsive = false;
    d_model.mean.assign(size, 0);
    d_model.covariance.assign(std::size_t(size) * size, 0);
    for (int n = 0; n < size; ++n) {
        d_model.covariance[n * size + n] = level;
    }
    invert();
    std::fill(d_misfitting.begin(), d_misfitting.end(), 0); // they predict nothing, so they repair nothing
}

//! Whitens the rows of the identity in turn, by Gram and Schmidt, which gives the inverse of Cholesky's factor.
void Pass::invert() {
    const int size = elements();
    double floor = square(10 * prior::resolution);
    for (int n = 0; n < size; ++n) {
        floor += 10 * prior::resolution * d_model.covariance[n * size + n].real();
    }
    d_factor.assign(triangle(size), 0);
    d_model.precision.assign(d_model.covariance.size(), 0);
    for (int n = 0; n < size; ++n) {
        Precise* row = &d_factor[triangle(n)];
        double left = (d_model.covariance[n * size + n] += floor).real();
        row[n] = 1;
        for (int k = 0; k < n; ++k) {
            const Precise* above = &d_factor[triangle(k)];
            Precise share = 0;
            for (int m = 0; m <= k; ++m) {
                share += d_model.covariance[n * size + m] * std::conj(above[m]);
            }
            left -= std::norm(share);
            for (int m = 0; m <= k; ++m) {
                row[m] -= share * above[m];
            }
        }
        const double scale = 1 / std::sqrt(std::max(left, floor));
        for (int m = 0; m <= n; ++m) {
            row[m] *= scale;
            for (int k = 0; k <= m; ++k) {
                d_model.precision[m * size + k] += std::conj(row[m]) * row[k];
            }
        }
    }
    d_whitening.assign(d_factor.begin(), d_factor.end());
    d_misfitting.resize(d_factor.size());
    d_spreads.resize(size);
    for (int m = 0; m < size; ++m) {
        d_spreads[m] = static_cast<float>(1 / std::sqrt(d_model.precision[m * size + m].real()));
        for (int n = m; n < size; ++n) {
            d_misfitting[packed(n, m)] = std::conj(d_whitening[packed(n, m)]) * d_spreads[m];
        }
    }
}

//! One pass over the first `blocks`.
Pass::Change Pass::step(Moments& moments, int blocks) {
    const int size = elements();
    d_cleaned.resize(size, blocks);
    reserve(d_distances, blocks + 2 * margin);
    std::fill_n(distances() + blocks, margin, Lanes{});
    d_cleaned.present = d_cleaned.weight = 0;
    d_totals = {};
    d_repairs.assign(size, 0);
    moments.clear(size);
    for (int first = 0, repaired = 0, last_suspect = -1; first < blocks; first += Moments::blocks_per_sum) {
        const int end = std::min(first + Moments::blocks_per_sum, blocks);
        const int from = std::exchange(repaired, std::min(end + margin, blocks)); // a weight depends on its neighbours
        with_order<2, 3, 4, 5, 6, 8>(size, [&](auto order) {
            last_suspect = std::max(last_suspect, measure(from, repaired, order));
            if (last_suspect < first && d_sparks.empty()) {
                return leave_alone(first, end);
            }
            repair(from, repaired);
            weigh(first, end);
            apply(first, end, order);
        });
        moments.add(d_cleaned, first, end);
    }
    for (int n = 0; n < size; ++n) {
        moments.add_power(n, prior::repaired_noise * d_repairs[n] * square(d_spreads[n]));
        d_totals.repaired += d_repairs[n];
    }
    moments.average(d_cleaned);
    std::swap(d_model, d_last);
    d_model.covariance = moments.products();
    d_model.mean = moments.mean();
    invert();
    const double usual = prior::harmless_share * d_cleaned.present;
    const bool impulsive = d_totals.distant - d_totals.spared > usual + 2 * std::sqrt(usual);
    const bool turned = std::exchange(d_impulsive, impulsive) != impulsive;
    const double change = divergence();
    const double by_chance = square(size) / (d_cleaned.present + 1);
    if (change > prior::large_change + prior::chance * by_chance) {
        return Change::large;
    }
    return turned || change * square(lost_share()) > by_chance ? Change::small : Change::none;
}

//! The sum of x + 1 / x - 2 over the eigenvalues x of the new covariance, once the last has whitened it.
double Pass::divergence() const {
    const int size = elements();
    double total = -2 * size;
    for (int n = 0; n < size; ++n) {
        for (int at = n * size; at <= n * size + n; ++at) {
            const Precise both = d_last.precision[at] * std::conj(d_model.covariance[at]) +
                                 d_model.precision[at] * std::conj(d_last.covariance[at]);
            total += both.real() * (at < n * size + n ? 2 : 1);
        }
    }
    return total;
}

double Pass::lost_share() const {
    const double left = square(d_cleaned.weight) / (d_totals.squared_weights + tiny) - d_totals.repaired / elements();
    return std::min(1 - left / (d_cleaned.present + tiny), prior::most_lost);
}

//! A step keeps a share of the last covariance's error: the weights favour what fits it, and the repairs copy it.
Precise Pass::shortfall(int n, int m, int rank) const {
    const auto centred = [&](const Model& it) {
        return it.covariance[n * elements() + m] - it.mean[n] * std::conj(it.mean[m]);
    };
    const double kept = prior::weights_lean / (elements() + 1 + prior::pass_tail / 2) +
                        d_totals.repaired / (d_cleaned.present * (elements() - rank));
    return (centred(d_model) - centred(d_last)) * (kept / std::max(1 - kept, kept));
}

// The steps below each have a loop of their own. In one loop, the processor would wait on a long chain of results.

//! Finds each snapshot's distance, and the sample that the others predict worst.
//! Returns the last block that may hold an impulse, or -1.
template <class Order>
int Pass::measure(int first, int end, Order order) {
    const int size = order;
    const float far = bound(prior::chance);
    const Complex* whitening = d_whitening.data();
    const Complex* misfitting = d_misfitting.data();
    int last_suspect = -1;
    Lanes present{};
    for (int b = first; b < end; ++b) {
        const Phasors* samples = d_frame.samples()[b];
        std::array<Phasors, capacity<Order, max_elements>> parts;
        Lanes distance{};
#pragma GCC unroll 8
        for (int n = 0; n < size; ++n) {
            Phasors white = samples[n] * whitening[packed(n, n)].real();
#pragma GCC unroll 8
            for (int m = 0; m < n; ++m) {
                add_product(white, samples[m], splat(whitening[triangle(n) + m]));
            }
            parts[n] = white;
            distance += norm(white);
        }
        distances()[b] = distance;
        present += where(distance > 0, splat(1));
        Repair worst{{}, splat(-1)};
        if (d_impulsive || any(distance > far)) {
            last_suspect = b;
#pragma GCC unroll 8
            for (int m = 0; m < size; ++m) {
                Phasors misfit = parts[m] * misfitting[packed(m, m)].real();
#pragma GCC unroll 8
                for (int n = m + 1; n < size; ++n) {
                    add_product(misfit, parts[n], splat(misfitting[triangle(n) + m]));
                }
                const Bits worse = norm(misfit) > norm(worst.change);
                worst = {{worse ? misfit.re : worst.change.re, worse ? misfit.im : worst.change.im},
                         worse ? splat(static_cast<float>(m)) : worst.element};
            }
        } else {
            Phasors* cleaned = d_cleaned[b];
            for (int n = 0; n < size; ++n) {
                cleaned[n] = samples[n];
            }
        }
        repair_of(b) = worst;
    }
    d_cleaned.present += sum(present);
    return last_suspect;
}

//! Decides how far that sample gives way, and leaves the distance that then remains.
void Pass::repair(int first, int end) {
    const float far = bound(prior::chance);
    const float gate = d_impulsive ? 0 : far;
    Lanes distant{}, outliers{};
    for (int b = first; b < end; ++b) {
        Lanes distance = distances()[b];
        Repair& repair = repair_of(b);
        const Lanes worst = norm(repair.change);
        if (!d_sparks.empty()) {
            distance = d_sparks[b] != 0 ? splat(static_cast<float>(elements())) : distance;
        }
        const Lanes rest = max(distance - worst, distance * float{10 * prior::resolution});
        // A wave that R lacks is far out on every element, and must keep its direction.
        const Bits mends = (distance > gate) & (worst > prior::repair_knee) & (rest < prior::beyond_repair * far);
        const Lanes kept = mends ? prior::repair_knee / worst : splat(1);
        repair = {repair.change * (1 - kept), mends ? repair.element : splat(-1)};
        distances()[b] = min(distance, rest + worst * square(kept));
        distant += where(distance > far, splat(1));
        outliers += where(mends & (worst > prior::impulse_power), splat(1));
    }
    d_totals.distant += sum(distant);
    d_totals.outliers += sum(outliers);
}

//! A snapshot that belongs to a run of distant ones is a burst, and is measured against the least of that run.
void Pass::weigh(int first, int end) {
    constexpr int taps = prior::shortest_burst / 2;
    const float far = bound(prior::chance);
    const float loud = bound(prior::chance / 2);
    const float per_tail = d_impulsive ? 2 / prior::pass_tail : 0;
    const float centre = 1 + per_tail * static_cast<float>(elements());
    Lanes peak{}, weight{}, squares{}, spared{}, outliers{};
    for (int b = first; b < end; ++b) {
        Lanes distance = distances()[b];
        Lanes level{};
        for (int start = 1 - taps; start <= 0; ++start) {
            Lanes least = distance;
            for (int i = start; i < start + taps; ++i) {
                least = min(least, load_unaligned(floats(distances() + b) + std::ptrdiff_t{2} * i));
            }
            level = max(level, least);
        }
        distance *= loud / (loud + prior::burst_swing * max(level - loud, Lanes{}));
        d_cleaned.roots[b] = distance;
        peak = max(peak, level);
        spared += where(level > loud, splat(1));
        outliers += where(distance > far, splat(1));
    }
    for (int b = first; b < end; ++b) {
        const Lanes distance = d_cleaned.roots[b];
        const Lanes root =
            where(distance > 0, far * std::sqrt(centre) / (sqrt(1 + per_tail * distance) * max(distance, splat(far))));
        d_cleaned.roots[b] = root;
        weight += square(root);
        squares += square(square(root));
    }
    d_cleaned.weight += sum(weight);
    d_has_bursts = d_has_bursts || largest(peak) > prior::beyond_repair * far;
    d_totals.squared_weights += sum(squares);
    d_totals.spared += sum(spared);
    d_totals.outliers += sum(outliers);
}

template <class Order>
void Pass::apply(int first, int end, Order order) {
    const int size = order;
    const float* spreads = d_spreads.data();
    std::array<Lanes, capacity<Order, max_elements>> repairs;
    std::fill_n(repairs.begin(), size, Lanes{});
    for (int b = first; b < end; ++b) {
        const Phasors* samples = d_frame.samples()[b];
        Phasors* cleaned = d_cleaned[b];
        const Repair& repair = repair_of(b);
        const Lanes root = d_cleaned.roots[b];
#pragma GCC unroll 8
        for (int n = 0; n < size; ++n) {
            const Lanes repaired = where(repair.element == static_cast<float>(n), splat(1));
            cleaned[n] = (samples[n] - repair.change * (repaired * spreads[n])) * root;
            repairs[n] += repaired;
        }
    }
    for (int n = 0; n < size; ++n) {
        d_repairs[n] += sum(repairs[n]);
    }
}

//! For blocks with no suspect, which `measure` has copied as they are.
void Pass::leave_alone(int first, int end) {
    Lanes present{};
    for (int b = first; b < end; ++b) {
        present += d_cleaned.roots[b] = where(distances()[b] > 0, splat(1));
    }
    d_cleaned.weight += sum(present);
    d_totals.squared_weights += sum(present);
}

//! The place of the first loud snapshot from `at` on that lost its weight, or -1. Leaves its unit vector.
int Pass::next_spark(int at, Column direction) const {
    double loud = 0;
    for (int n = 0; n < elements(); ++n) {
        loud += prior::spark_power * d_model.covariance[n * elements() + n].real();
    }
    for (int b = at / lane_count; b < d_cleaned.blocks; ++b) {
        const Lanes roots = d_cleaned.roots[b];
        const Bits dropped = (roots > 0) & (roots < prior::spark_root);
        for (int i = any(dropped) ? std::max(at - b * lane_count, 0) : lane_count; i < lane_count; ++i) {
            for (int n = 0; n < elements() && dropped[i] != 0; ++n) {
                direction.set(n, ConstColumn{&d_cleaned[b][n], 1}.at(i) / roots[i]);
            }
            if (dropped[i] != 0 && dot(direction, direction) > loud) {
                assign_times(direction, direction, 1 / std::sqrt(dot(direction, direction)));
                return b * lane_count + i;
            }
        }
    }
    return -1;
}

//! Spares the loud snapshots from any direction that holds more of them than chance gives. Returns whether it did.
bool Pass::find_sparks() {
    d_directions.zero(prior::judged_sparks + 1, vectors_for(elements()));
    int sparks = 0; // a filter spreads one impulse over several snapshots
    for (int at = 0; sparks < prior::judged_sparks && (at = next_spark(at, d_directions[sparks])) >= 0; ++sparks) {
        at += prior::shortest_burst;
    }
    const double share = std::max(prior::sparks_by_chance, 1.0 / elements());
    const double needed = sparks * share + prior::chance * std::sqrt(sparks * share * (1 - share));
    const auto is_alike = [&](int a, int b) {
        return std::norm(inner(d_directions[a], d_directions[b])) > prior::spark_coherence;
    };
    for (int seed = 0; seed < std::min(sparks, prior::judged_sparks / 8); ++seed) {
        int alike = 0;
        for (int i = 0; i < sparks; ++i) {
            alike += is_alike(seed, i) ? 1 : 0;
        }
        for (int at = 0; alike > needed && (at = next_spark(at, d_directions[sparks])) >= 0; ++at) {
            d_has_bursts = true;
            d_sparks.resize(d_cleaned.blocks);
            d_sparks[at / lane_count][at % lane_count] |= is_alike(seed, sparks) ? -1 : 0;
        }
    }
    return !d_sparks.empty();
}

} // namespace gr::sbldoa::SBLDOA_BUILD
