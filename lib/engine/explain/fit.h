// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// Fits a hypothesis to its eigenvectors, and gives its evidence.
//
// Each eigenvector must lie in the span of the paths' responses. What lies outside is Gaussian, with a variance from
// the noise and from the array's imperfection. Gauss-Newton steps move the places, heights, phases, coupling and gains
// together, and the same curvature gives Laplace's evidence and the error bars, for every imperfection at once.

#pragma once

#include "coupling.h"
#include "subspace.h"

namespace gr::sbldoa::SBLDOA_BUILD {

class Fit {
public:
    Fit(Response& response, const Subspace& subspace, const CouplingBelief& coupling);

    //! Takes at most this many steps, until one gains less than `enough`, and leaves the results in the hypothesis.
    void refine(Hypothesis& hypothesis, const SignalSpace& space, int steps = prior::most_steps,
                double enough = prior::settled_gain);

    //! Splits the eigenvectors into what the paths explain and what they leave. The members below describe that.
    void evaluate(const Hypothesis& hypothesis, const SignalSpace& space, bool with_slopes = false);

    [[nodiscard]] const Basis& basis() const { return d_basis; }
    [[nodiscard]] const Columns& residuals() const { return d_residuals; }
    //! A path's response, with unit power per element, in its phase.
    [[nodiscard]] ConstColumn column(int path) const { return d_columns[d_first[path]]; }
    //! The vector whose product with whitened samples gives that column's amplitude.
    [[nodiscard]] ConstColumn dual(int path) const { return d_duals[d_first[path]]; }
    //! The column over the response.
    [[nodiscard]] Complex factor(int path) const { return d_factors[path]; }
    //! The column's share in an eigenvector.
    [[nodiscard]] Complex amplitude(int path, int k) const { return d_amplitudes[k * max_paths + path]; }
    //! That of two paths' waveforms.
    [[nodiscard]] Precise covariance(const SignalSpace& space, int a, int b) const;
    //! The variance of each real entry of an eigenvector's misfit.
    [[nodiscard]] Levels variance(const Hypothesis& hypothesis, const SignalSpace& space, int k) const;

    //! Multiplications since this was last cleared.
    double work = 0;

private:
    enum class Kind { gain_amplitude, gain_phase, coupling_real, coupling_imag, phase, height, place };
    struct Parameter {
        Kind kind;
        int index;                    //!< of its element, coefficient or path
        double* value;                //!< within the hypothesis
        double reach;                 //!< the longest step for which the linear model holds
        Levels precision;             //!< of its prior
        std::optional<double> mean{}; //!< none if the prior is flat
        double step = 0, last_step = 0;
    };

    void list_parameters(Hypothesis& hypothesis);
    void differentiate(const Hypothesis& hypothesis, int k);
    void add_curvature(const Levels& weight);
    void add_priors();
    void add_cancellation(const Hypothesis& hypothesis, const SignalSpace& space);
    Levels eliminate();
    [[nodiscard]] Levels posterior_variance(int parameter);
    void take_step(int level, double& stride);
    void conclude(Hypothesis& hypothesis, const SignalSpace& space);
    Levels waveform_cost(const Hypothesis& hypothesis, const SignalSpace& space);
    [[nodiscard]] double log_volume_ratio(const SignalSpace& space) const;
    [[nodiscard]] int slope_count(const Hypothesis& hypothesis) const { return 3 + count(hypothesis.array.coupling); }
    [[nodiscard]] int unknowns() const { return count(d_parameters); }

    Response& d_response;
    const Subspace& d_subspace;
    const CouplingBelief& d_coupling;
    Levels d_phase_precision, d_amplitude_variance, d_stray_variance, d_penalties;
    Levels d_channel_variance;         //!< all three together: gains that are not learnt count as strays
    std::vector<double> d_log_spheres; //!< the area of the unit sphere in each real dimension

    Columns d_slopes, d_columns, d_duals, d_residuals, d_work;
    Basis d_basis;
    std::array<int, max_paths> d_first{};
    std::array<Complex, max_paths> d_factors{};
    std::vector<Complex> d_amplitudes;
    std::array<std::array<Precise, max_paths>, max_paths> d_waveforms;

    std::vector<Parameter> d_parameters;
    int d_width = 0;                 //!< vectors that hold one entry for each parameter, and one for the misfit
    std::vector<Doubles> d_jacobian; //!< such a row for each real entry of an eigenvector
    std::vector<Doubles> d_products;
    std::vector<Levels> d_system; //!< the packed normal equations, bordered by the gradient and the misfit
    std::vector<Levels> d_inverse_pivots, d_solution;
};

} // namespace gr::sbldoa::SBLDOA_BUILD
