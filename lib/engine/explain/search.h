// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// Proposes hypotheses for a covariance, and keeps the one with the best score.

#pragma once

#include "../model/scan.h"
#include "fit.h"
#include "posterior.h"

namespace gr::sbldoa::SBLDOA_BUILD {

//! What is known before a covariance is explained.
struct Context {
    const ArrayMemory* memory = nullptr;
    bool is_final = true;   //!< whether the covariance is as clean as it will get
    double least_power = 0; //!< until then, weaker waveforms may be the cleaning's own
    int most_rank = max_paths;
};

class Search {
public:
    Search(const Settings& settings, Response& response, Subspace& subspace, CouplingBelief& coupling, Fit& fit);

    //! Forgets the last answer.
    void clear();
    void prepare(const Context& context);
    //! All the searches of one frame share a limit on their work.
    void renew_budget() { d_fit.work = 0; }

    //! Tries everything that could still win.
    void search();
    //! Keeps the answer roughly up with a covariance that is still being cleaned, or with a stream's next.
    void track();
    //! Whether the tracked answer needs no search. If so, it gets its error bars.
    bool confirm();
    //! Whether one path on a well calibrated array explains an eigenvector, far better than chance does. Keeps the
    //! answer.
    bool is_plane_wave(const SignalSpace& space);
    //! Adds what the answer shows of the antennas.
    void learn(ArrayMemory& memory);

    [[nodiscard]] const Hypothesis& best() const { return d_best; }
    [[nodiscard]] const Posterior& posterior() const { return d_posterior; }
    [[nodiscard]] bool has_searched() const { return d_searched; }
    //! The answer's eigenvectors.
    const SignalSpace& space() { return d_best.real ? d_real_space : space_of(d_best.rank); }

private:
    struct Ambiguity {
        double behind;
        int path;
        Peak peak;
    };

    const SignalSpace& space_of(int rank);
    Hypothesis& propose(const Hypothesis& like);
    Hypothesis& propose(int rank, int start);
    void remember_search();
    bool has_moved();
    void smooth_floor();
    void aim(bool with_raised);
    bool add_path(Hypothesis& hypothesis, bool may_rise);
    void add_paths(Hypothesis& hypothesis, bool may_rise = false);
    const Hypothesis& judge(Hypothesis& hypothesis);
    void score(Hypothesis& hypothesis) const;
    template <class Wanted>
    [[nodiscard]] const Hypothesis* best_where(Wanted wanted) const {
        const Hypothesis* best = nullptr;
        for (int i = 0; i < d_tried; ++i) {
            if (wanted(d_pool[i]) && (best == nullptr || d_pool[i].score < best->score)) {
                best = &d_pool[i];
            }
        }
        return best;
    }
    [[nodiscard]] const Hypothesis& best_of(int rank) const;
    [[nodiscard]] bool is_promising(int rank);
    [[nodiscard]] double enough_gain() const { return d_context.is_final ? prior::settled_gain : prior::rough_gain; }
    [[nodiscard]] bool is_exhausted(double share = 1) const { return d_fit.work > share * prior::search_budget; }

    bool try_starts(int rank);
    void try_elevations(int rank);
    void try_inversions(int rank);
    void try_reflections(int rank);
    void try_pairs(int rank, int level);
    double misfit(const Hypothesis& hypothesis);
    void try_gains();
    void try_one_more();
    void try_real_valued();
    void find_ambiguities(const Hypothesis& hypothesis, const SignalSpace& space);
    void try_ambiguities(const Hypothesis& hypothesis);

    const Settings& d_settings;
    Response& d_response;
    Subspace& d_subspace;
    CouplingBelief& d_coupling;
    Fit& d_fit;
    Scan d_scan;
    Posterior d_posterior;
    Context d_context;
    std::optional<double> d_coupling_log_odds; //!< from a search, until it has been learnt from

    std::deque<Hypothesis> d_pool; //!< of which the first d_tried are this search's
    int d_tried = 0;
    Hypothesis d_best, d_spare;
    SignalSpace d_space, d_real_space;
    int d_space_rank = -1;
    int d_seen_rank = -1;
    bool d_has_raised_points = false;
    bool d_explored = false; //!< whether the answer comes from a search
    bool d_searched = false; //!< whether that was of a final covariance, so that the posterior holds
    double d_searched_cost = 0;
    Columns d_searched_space;
    std::vector<double> d_weights;
    std::vector<Peak> d_peaks;
    std::vector<Ambiguity> d_ambiguities;
};

} // namespace gr::sbldoa::SBLDOA_BUILD
