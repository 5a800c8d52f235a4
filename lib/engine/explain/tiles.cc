// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

#include "tiles.h"

#include "../../priors.h"

#include <numeric>

namespace gr::sbldoa::SBLDOA_BUILD {

void Tiles::adopt(const TileSamples& tiles) {
    d_given = tiles;
    d_frame = nullptr;
}

void Tiles::cut(const Snapshots& frame) { d_frame = &frame; }

bool Tiles::empty() const {
    return d_frame != nullptr ? d_frame->present < prior::fewest_tiles * prior::shortest_tile
                              : d_given.count == 0 || d_given.cells < 2;
}

//! Pads each tile to whole blocks, and scales the largest cell to about 1. One that is not finite counts as zero.
void Tiles::load() {
    const int elements = d_given.elements;
    const std::ptrdiff_t row = d_given.cells;
    float peak = std::numeric_limits<float>::min();
    for (std::ptrdiff_t i = 0; i < row * elements * d_given.count; ++i) {
        const float size = std::abs(d_given.data[i].real()) + std::abs(d_given.data[i].imag());
        peak = std::isfinite(size) ? std::max(peak, size) : peak;
    }
    d_count = d_given.count;
    d_blocks = vectors_for(d_given.cells);
    d_cells.reshape(elements, d_count * d_blocks);
    std::fill(d_cells.values.begin(), d_cells.values.end(), Phasors{});
    const Complex* cell = d_given.data;
    for (int tile = 0; tile < d_count; ++tile) {
        for (int n = 0; n < elements; ++n) {
            for (int i = 0; i < row; ++i, ++cell) {
                const Complex value = std::isfinite(cell->real() + cell->imag()) ? *cell * (1 / peak) : 0;
                Column{&d_cells[tile * d_blocks + i / lane_count][n], 1}.set(i % lane_count, value);
            }
        }
    }
}

void Tiles::form(const Columns& directions, const std::vector<Lanes>& whitening) {
    const Snapshots& cells = d_frame != nullptr ? *d_frame : d_cells;
    d_directions = &directions;
    d_outputs.reshape(directions.size() * d_count, d_blocks);
    d_weights.reshape(1, directions.vectors());
    d_energies.resize(d_outputs.size());
    d_sizes.resize(d_count);
    for (int beam = 0; beam < directions.size(); ++beam) {
        d_weights[0].fill([&](int v) { return directions[beam][v] * whitening[v]; });
        for (int tile = 0; tile < d_count; ++tile) {
            const auto first = static_cast<int>(std::int64_t{cells.blocks} * tile / d_count);
            const Column to = d_outputs[beam * d_count + tile];
            to.fill([&](int b) { return cells.beam(first + b, d_weights[0]); });
            d_energies[beam * d_count + tile] = dot(to, to);
            if (beam == 0) {
                Lanes present{};
                for (int b = 0; b < d_blocks; ++b) {
                    present += where(norm(to[b]) > 0, splat(1));
                }
                d_sizes[tile] = sum(present);
            }
        }
    }
}

const std::vector<Coherence>& Tiles::count_waveforms(const Columns& directions, const std::vector<Lanes>& whitening) {
    const auto is_settled = [&] {
        form(directions, whitening);
        d_noise = total_energy(directions.size() - 1) / std::accumulate(d_sizes.begin(), d_sizes.end(), tiny);
        return compare_all();
    };
    d_found.assign(directions.size(), {});
    if (d_frame == nullptr) {
        load();
        is_settled();
        return d_found;
    }
    for (int length = prior::shortest_tile;; length *= 4) {
        d_blocks = vectors_for(length);
        d_count = std::min(d_frame->blocks / d_blocks, prior::frame_tiles);
        if (is_settled() || d_frame->blocks < 4 * d_blocks * prior::frame_tiles) {
            return d_found;
        }
    }
}

//! Returns whether longer tiles would add nothing.
bool Tiles::compare_all() {
    const int last = d_directions->size() - 1;
    d_references = 0;
    d_purities.assign(d_count, 0);
    d_reference_energies.assign(d_count, 0);
    bool settled = true;
    for (int beam = 0; beam < last; ++beam) {
        // In longer tiles a copy would only drift.
        settled = (beam == 0 || d_found[beam].is_copy || compare(beam)) && settled;
        if (d_found[beam].is_new) {
            add_reference(beam);
        }
    }
    compare(last);
    return settled;
}

double Tiles::total_energy(int beam) const {
    const auto first = d_energies.begin() + std::ptrdiff_t{beam} * d_count;
    return std::accumulate(first, first + d_count, 0.0);
}

void Tiles::add_reference(int beam) {
    const int earlier = d_references++;
    d_basis.reshape(d_references * d_count, d_blocks);
    for (int tile = 0; tile < d_count; ++tile) {
        const Column next = d_basis[earlier * d_count + tile];
        assign(next, output(beam, tile));
        for (int i = 0; i < earlier; ++i) {
            add_times(next, d_basis[i * d_count + tile], -inner(d_basis[i * d_count + tile], next));
        }
        const float length = dot(next, next);
        d_reference_energies[tile] += energy(beam, tile);
        assign_times(next, next, length > prior::resolution * energy(beam, tile) ? 1 / std::sqrt(length) : 0);
        d_purities[tile] =
            std::max(d_purities[tile], 1 - (d_sizes[tile] * d_noise + tiny) / (energy(beam, tile) + tiny));
    }
}

//! What a reference would predict of an unrelated beam. Given cells have independent phases. A frame's snapshots do
//! not, so the beam's next tile stands in for it: two tones are as alike at any other time.
double Tiles::by_chance(ConstColumn reference, int beam, int tile) const {
    if (d_frame != nullptr) {
        const int other = (tile + 1) % d_count;
        return std::norm(inner(reference, output(beam, other))) * energy(beam, tile) / (energy(beam, other) + tiny);
    }
    Lanes total{};
    for (int b = 0; b < d_blocks; ++b) {
        total += norm(reference[b]) * norm(output(beam, tile)[b]);
    }
    return sum(total);
}

//! The energy of a beam that the references predict with the same weights in every tile.
double Tiles::predicted_throughout(int beam) const {
    double predicted = 0;
    for (int reference = 0; reference < beam; ++reference) {
        Precise product = 0;
        for (int tile = 0; tile < d_count && d_found[reference].is_new; ++tile) {
            product += inner(output(reference, tile), output(beam, tile));
        }
        predicted += std::norm(product) / (total_energy(reference) + tiny);
    }
    return predicted;
}

//! Returns whether the answer is clear.
bool Tiles::compare(int beam) {
    // Energies: the beam's, and what the references predict of it in fact, by chance, and if it were a copy.
    const double total = total_energy(beam);
    double predicted = 0, chance = 0, possible = 0;
    double chance_variance = 0, cells = 0, overlap = 0, references = tiny;
    for (int tile = 0; tile < d_count; ++tile) {
        double unrelated = 0;
        for (int i = 0; i < d_references; ++i) {
            predicted += std::norm(inner(d_basis[i * d_count + tile], output(beam, tile)));
            unrelated += by_chance(d_basis[i * d_count + tile], beam, tile);
        }
        overlap += std::sqrt(d_reference_energies[tile] * energy(beam, tile));
        references += d_reference_energies[tile];
        chance += unrelated;
        possible += d_purities[tile] * (energy(beam, tile) - d_sizes[tile] * d_noise) +
                    std::min<double>(d_references, d_sizes[tile]) * d_noise;
        chance_variance +=
            square(unrelated) * std::max(1 - unrelated / (energy(beam, tile) + tiny), 0.0) / d_references;
        cells += d_sizes[tile] * square(d_purities[tile]);
    }
    const double doubt = prior::chance * d_noise * std::sqrt(cells);
    const double excess = predicted - chance;
    const bool is_distinct = possible - predicted > prior::tile_drift * (possible - chance) + doubt;
    const bool is_steady = chance > (1 - prior::tile_drift) * possible && possible > doubt;
    Coherence& found = d_found[beam];
    const bool takes_turns = square(overlap) < square(prior::least_overlap) * references * total;
    // Eigenvectors' beams are uncorrelated. If the tiles' are not, they have missed a burst that makes up for it.
    const double above_noise = std::max(predicted - d_references * d_count * d_noise, square(prior::chance) * d_noise);
    const bool is_missed = predicted_throughout(beam) > (1 - prior::tile_drift) * above_noise;
    found.is_copy = !is_distinct && !takes_turns && !is_missed && excess > prior::chance * std::sqrt(chance_variance) &&
                    excess > (1 - prior::tile_drift) * (possible - chance - doubt / 2);
    found.is_new = !found.is_copy && possible - predicted > prior::tile_drift * possible + doubt / 2;
    found.is_new = found.is_new || takes_turns || is_missed || (is_distinct && !is_steady);
    found.was_steady = found.was_steady || found.is_steady;
    found.is_steady = is_steady && above_noise > doubt;
    found.share = std::clamp(is_steady ? predicted / (total + tiny) : excess / (total - chance + tiny), 0.0, 1.0);
    return found.is_new || found.is_copy;
}

double Tiles::coherence(int a, int b) const {
    const auto noise = [&](int i, int j) { return d_noise * Precise(inner((*d_directions)[j], (*d_directions)[i])); };
    const Precise shared_noise = noise(a, b);
    double magnitude = 0, chance = 0, possible = tiny, cells = 0;
    for (int tile = 0; tile < d_count; ++tile) {
        const Precise product = Precise(inner(output(a, tile), output(b, tile))) - d_sizes[tile] * shared_noise;
        const double unrelated = by_chance(output(a, tile), b, tile);
        magnitude += std::sqrt(std::max(std::norm(product) - unrelated, 0.0));
        chance += unrelated;
        possible += energy(a, tile) * energy(b, tile);
        cells += d_sizes[tile];
    }
    const double signals =
        (total_energy(a) - cells * noise(a, a).real()) * (total_energy(b) - cells * noise(b, b).real());
    const double measurable = std::max(signals * (1 - chance / possible), tiny);
    const double weight = std::min(2 * measurable / (total_energy(a) * total_energy(b) + tiny), 1.0);
    return weight * std::min(magnitude / std::sqrt(measurable), 1.0) + (1 - weight) * prior::rayleigh_coherence;
}

} // namespace gr::sbldoa::SBLDOA_BUILD
