// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// Counts waveforms in tiles: groups of snapshots so short and narrow that one emitter has rank one whatever its paths.
//
// Motion gives each path its own Doppler shift, and a wide band its own delay, so a long covariance has an eigenvalue
// for each. Within a tile, a beam that holds nothing new is a linear mix of the stronger beams that do.

#pragma once

#include "../model/frame.h"

namespace gr::sbldoa::SBLDOA_BUILD {

//! How one beam relates to the waveforms of the stronger ones.
struct Coherence {
    bool is_new = true;      //!< whether it holds a waveform that they lack
    bool is_copy = false;    //!< whether it shares their modulation. A tone, or a beam near the noise, may be neither.
    bool is_steady = false;  //!< whether they would predict it at any other time too, as one tone does another
    bool was_steady = false; //!< the same in shorter tiles, if any were tried
    double share = 0;        //!< of its power, noise included, that they predict within tiles
};

class Tiles {
public:
    //! Takes the tiles that a caller has cut, which may be none. They are read only if they are needed.
    void adopt(const TileSamples& tiles);
    //! Cuts tiles from a frame, which must outlive every later call.
    void cut(const Snapshots& frame);
    [[nodiscard]] bool empty() const;

    //! Compares eigenvectors' beams, strongest first. The last is the quietest, and shows the noise.
    //! A frame's tiles get the least length that outlasts the waveforms' own coherence.
    const std::vector<Coherence>& count_waveforms(const Columns& directions, const std::vector<Lanes>& whitening);
    //! Forms other beams in the same tiles. They are whitened, and stay the caller's.
    void form(const Columns& directions, const std::vector<Lanes>& whitening);
    //! The mean magnitude of two beams' coherence within tiles, beyond chance. It is near 1 for steady paths of one
    //! waveform, and near 0 for two waveforms, even if they take turns. As far as noise or an unmodulated carrier
    //! hides it, it is taken to be that of fading paths.
    [[nodiscard]] double coherence(int a, int b) const;

private:
    void load();
    bool compare_all();
    bool compare(int beam);
    [[nodiscard]] double predicted_throughout(int beam) const;
    void add_reference(int beam);
    [[nodiscard]] double total_energy(int beam) const;
    [[nodiscard]] double by_chance(ConstColumn reference, int beam, int tile) const;
    [[nodiscard]] ConstColumn output(int beam, int tile) const { return d_outputs[beam * d_count + tile]; }
    [[nodiscard]] double energy(int beam, int tile) const { return d_energies[beam * d_count + tile]; }

    TileSamples d_given;
    Snapshots d_cells;
    const Snapshots* d_frame = nullptr; //!< null if the tiles were given
    int d_count = 0, d_blocks = 0;      //!< tiles, and blocks in each
    double d_noise = 0;                 //!< of one cell, along a whitened unit vector
    const Columns* d_directions = nullptr;
    Columns d_weights, d_outputs;
    Columns d_basis; //!< in each tile, the references' outputs made orthonormal
    int d_references = 0;
    std::vector<double> d_energies;
    std::vector<double> d_reference_energies; //!< per tile
    std::vector<double> d_sizes, d_purities;  //!< per tile: its cells, and the share of signal in its best reference
    std::vector<Coherence> d_found;
};

} // namespace gr::sbldoa::SBLDOA_BUILD
