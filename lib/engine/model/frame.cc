// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

#include "frame.h"

#include "../../priors.h"

#include <limits>

namespace gr::sbldoa::SBLDOA_BUILD {
namespace {

//! Samples this many times the typical magnitude count as missing, and those this many times smaller as zero.
constexpr float widest_range = 1e9F;
constexpr int rail_snapshots = prior::sample_size / 4;

template <class Real>
std::array<Real, 2> sample_at(const std::byte* address) {
    std::array<Real, 2> parts{};
    std::memcpy(parts.data(), address, sizeof(parts));
    return parts;
}

template <class Real>
Phasors gather_lanes(const std::byte* from, Real scale, std::ptrdiff_t stride, int lanes) {
    Phasors to{};
    for (int i = 0; i < lanes; ++i) {
        floats(&to.re)[i] = static_cast<float>(sample_at<Real>(from + i * stride)[0] * scale);
        floats(&to.im)[i] = static_cast<float>(sample_at<Real>(from + i * stride)[1] * scale);
    }
    return to;
}

//! A whole block of adjacent samples.
Phasors gather_lanes(const std::byte* from, double scale) {
    return gather_lanes(from, scale, sizeof(Precise), lane_count);
}
Phasors gather_lanes(const std::byte* from, float scale) {
    return deinterleave(load_unaligned(from), load_unaligned(from + sizeof(Lanes))) * scale;
}

} // namespace

Frame::Frame(const Settings& settings)
    : d_offset(settings.antennas.positions.size()),
      d_gains(settings.channel_gains.begin(), settings.channel_gains.end()) {
    d_gains.resize(d_offset.size(), 1);
    for (const Precise& gain : settings.pending_gains) {
        d_gains_exponent += std::ilogb(std::abs(gain));
    }
    d_gains_exponent /= count(d_offset);
    for (const Precise& gain : settings.pending_gains) {
        d_corrections.emplace_back(std::ldexp(1.0, d_gains_exponent) / gain);
    }
}

void Frame::load(const Samples& from, int thinning) {
    d_length = from.snapshots;
    d_samples.reshape(count(d_offset), (vectors_for(d_length) + thinning - 1) / thinning);
    std::fill(d_offset.begin(), d_offset.end(), 0);
    d_has_offset = false;
    from.double_precision ? scale_and_gather<double>(from, thinning) : scale_and_gather<float>(from, thinning);
    find_rails();
}

//! If the typical sample is a filter's dying tail, the signal lies out of range, and the range is moved up to it.
template <class Real>
void Frame::scale_and_gather(const Samples& from, int thinning) {
    constexpr int octaves = 28; // within widest_range
    constexpr int most = std::numeric_limits<Real>::max_exponent - 2;
    d_exponent = std::clamp(typical_exponent<Real>(from), -most, most);
    while (gather<Real>(from, thinning) >= prior::shortest_burst && d_exponent < most) {
        d_exponent = std::min(d_exponent + octaves, most);
    }
}

//! The mean binary exponent of a few snapshots, or of all if those hold nothing.
template <class Real>
int Frame::typical_exponent(const Samples& from) const {
    constexpr int few = 4;
    constexpr int double_mantissa_bits = 52;
    constexpr int double_bias = 1023;
    std::int64_t total = 0;
    std::int64_t counted = 0;
    for (const int step : {std::max(d_length / few, 1), 1}) {
        for (int l = 0; l < d_length && counted < std::int64_t{few} * d_samples.elements; l += step) {
            for (int n = 0; n < d_samples.elements; ++n) {
                const auto parts = sample_at<Real>(from.at(n, l));
                const double size = std::abs(double{parts[0]}) / 2 + std::abs(double{parts[1]}) / 2;
                const bool counts = size > 0 && size <= std::numeric_limits<double>::max();
                total += counts ? (bit_cast<std::int64_t>(size) >> double_mantissa_bits) - double_bias : 0;
                counted += counts ? 1 : 0;
            }
        }
    }
    return static_cast<int>(total / std::max<std::int64_t>(counted, 1));
}

//! Returns how many snapshots were finite but too large on every element.
template <class Real>
int Frame::gather(const Samples& from, int thinning) {
    constexpr int run = 16; // blocks
    const Real scale = std::ldexp(Real{1}, -d_exponent);
    const int elements = d_samples.elements;
    const std::ptrdiff_t step = from.snapshot_stride * thinning * lane_count;
    const int whole = from.snapshot_stride != 2 * sizeof(Real) ? 0 : (d_length / lane_count + thinning - 1) / thinning;
    d_samples.present = 0;
    d_has_holes = false;
    int beyond = 0;
    for (int first = 0; first < d_samples.blocks; first += run) {
        const int end = std::min(first + run, d_samples.blocks);
        const auto ahead = (d_samples.blocks - end >= run ? run : 0) * step;
        std::array<Lanes, run> powers{};
        for (int n = 0; n < elements; ++n) {
            const std::byte* start = from.at(n, 0) + first * step;
            Phasors* to = d_samples[first] + n;
            const bool corrects = n < count(d_corrections);
            const Phasors correction = splat(corrects ? d_corrections[n] : 1);
            const auto put = [&](int b, Phasors raw) {
                const Phasors sample = corrects ? raw * correction : raw;
                const Lanes power = norm(sample);
                powers[b - first] += power;
                *to = where(~(power <= 1 / square(widest_range)), sample + Phasors{}); // turns minus zero into zero
                start += step;
                to += elements;
            };
            for (int b = first; b < std::min(end, whole); ++b) {
                __builtin_prefetch(start + ahead);
                __builtin_prefetch(start + ahead + sizeof(Lanes));
                put(b, gather_lanes(start, scale));
            }
            for (int b = std::max(first, whole); b < end; ++b) {
                put(b, gather_lanes(start, scale, from.snapshot_stride,
                                    std::min(lane_count, d_length - b * thinning * lane_count)));
            }
        }
        Bits usual = ~Bits{};
        for (int b = first; b < end; ++b) {
            usual &= (powers[b - first] > static_cast<float>(elements) / square(widest_range)) &
                     (powers[b - first] < square(widest_range));
        }
        d_samples.present += (end - first) * lane_count;
        for (int b = any(~usual) ? first : end; b < end; ++b) {
            beyond += mark_missing(d_samples[b]);
        }
    }
    return beyond;
}

//! Marks a block's samples that are out of range, and its snapshots that hold nothing. Returns as `gather` does.
int Frame::mark_missing(Phasors* block) {
    Bits alive{};
    Bits complete = ~Bits{};
    Bits too_large = ~Bits{};
    for (int n = 0; n < d_samples.elements; ++n) {
        const Bits usable = norm(block[n]) < square(widest_range);
        alive |= usable & (norm(block[n]) > 0);
        complete &= usable;
        too_large &= ~usable & (abs(block[n].re) <= std::numeric_limits<float>::max());
        block[n] = or_missing(usable, block[n]);
    }
    for (int n = 0; n < d_samples.elements; ++n) {
        block[n] = or_missing(alive, block[n]);
    }
    d_samples.present -= sum(where(~alive, splat(1)));
    d_has_holes = d_has_holes || any(alive & ~complete);
    return static_cast<int>(sum(where(too_large, splat(1))));
}

float Frame::level(int first, int elements, float least) const {
    for (const int step : {step_for(d_samples, rail_snapshots), 1}) {
        LogSum logs;
        Lanes counted{};
        for (int b = 0; b < d_samples.blocks; b += step) {
            for (int n = first; n < first + elements; ++n) {
                const Lanes power = norm(d_samples[b][n]);
                const Bits counts = power > std::max(least, 1 / square(widest_range));
                logs.add(counts ? power : splat(1));
                counted += where(counts, splat(1));
            }
        }
        if (sum(counted) > 0 || least > 0) {
            return sum(counted) > 0 ? std::exp(static_cast<float>(logs.total()) / sum(counted)) : least;
        }
    }
    return 1;
}

void Frame::remove_offset(const std::vector<Precise>& offset) {
    d_has_offset = true;
    for (int n = 0; n < d_samples.elements; ++n) {
        d_offset[n] += offset[n];
    }
    for (int b = 0; b < d_samples.blocks; ++b) {
        for (int n = 0; n < d_samples.elements; ++n) {
            Phasors& sample = d_samples[b][n];
            sample = or_missing(is_present(sample), sample - splat(Complex(offset[n])));
        }
    }
}

bool Frame::offsets_are_equal() const {
    Precise total = 0;
    double energy = 0;
    for (int n = 0; n < d_samples.elements; ++n) {
        total += d_offset[n] * Precise(d_gains[n]);
        energy += std::norm(d_offset[n] * Precise(d_gains[n]));
    }
    return std::norm(total) > prior::equal_offsets * d_samples.elements * energy;
}

Phasors Frame::as_converted(int block, int element) const {
    return (d_samples[block][element] + splat(Complex(d_offset[element]))) * splat(d_gains[element]);
}

void Frame::find_rails() {
    constexpr float rounding = 1e-5F;
    const int step = step_for(d_samples, rail_snapshots);
    const auto for_each_part = [&](auto visit) {
        for (int b = 0; b < d_samples.blocks; b += step) {
            for (int n = 0; n < d_samples.elements; ++n) {
                const Phasors sample = as_converted(b, n);
                visit(sample.re);
                visit(sample.im);
            }
        }
    };
    Lanes low = splat(-1 / widest_range);
    Lanes high = -low;
    for_each_part([&](Lanes part) {
        low = min(low, part);
        high = max(high, part);
    });
    d_low_rail = -largest(-low) * (1 - rounding);
    d_high_rail = largest(high) * (1 - rounding);
    Lanes clipped{};
    for_each_part([&](Lanes part) { clipped += where((part <= d_low_rail) | (part >= d_high_rail), splat(1)); });
    const double parts = 2 * d_samples.elements * d_samples.present / step;
    const double share = (sum(clipped) - prior::chance) / std::max(parts, 1.0);
    d_clipped_share = share > prior::clipped_share ? std::min(share, 1.0) : 0;
}

void Frame::restore_clipped(int block, int element, Phasors predicted) {
    const Phasors offset = splat(Complex(d_offset[element]));
    const Phasors now = as_converted(block, element);
    const Phasors wanted = (predicted + offset) * splat(d_gains[element]);
    constexpr float margin = 1.00001F; // so that rounding never takes a part off its rail
    const auto restored = [&](Lanes part, Lanes guess) {
        return part >= d_high_rail  ? max(guess, splat(margin * d_high_rail))
               : part <= d_low_rail ? min(guess, splat(margin * d_low_rail))
                                    : part;
    };
    const Phasors change = Phasors{restored(now.re, wanted.re), restored(now.im, wanted.im)} - now;
    Phasors& sample = d_samples[block][element];
    sample = or_missing(is_present(sample), sample + change * splat(1.0F / d_gains[element]));
}

} // namespace gr::sbldoa::SBLDOA_BUILD
