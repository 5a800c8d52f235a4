// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

#include "subspace.h"

#include "../../priors.h"

#include <numeric>

namespace gr::sbldoa::SBLDOA_BUILD {
namespace {

//! Whether a sum of this many squared complex Gaussians of unit variance is more than chance gives.
bool beyond_chance(double total, double terms) { return total > terms + prior::chance * (std::sqrt(terms) + 1); }

//! The covariance of the real and imaginary parts (0 and 1) of two complex numbers.
double real_covariance(Precise covariance, Precise pseudo, int first_part, int second_part) {
    const Precise product = second_part == 0 ? pseudo + covariance : (pseudo - covariance) * Precise(0, -1);
    return (first_part == 0 ? product.real() : product.imag()) / 2;
}

//! Entry i of a real eigenvector of such parts, as a complex number.
Complex unstacked(const Eigensystem& eigen, int k, int i) {
    return {eigen.vector(k, 2 * i).real(), eigen.vector(k, 2 * i + 1).real()};
}

} // namespace

Subspace::Subspace(const Settings& settings)
    : d_noncircular(settings.noncircular), d_sources(settings.sources), d_noise_model(settings.antennas) {}

[[gnu::always_inline]] inline Precise Subspace::covariance(int i, int j) const {
    const Precise shared = d_shared.empty() ? 0 : d_shared[i * count(d_rows) + j];
    return (d_moments->covariance(d_rows[i], d_rows[j]) - shared) * (double{scale(d_rows[i])} * scale(d_rows[j]));
}

void Subspace::decompose(const Moments& moments, bool cleaned) {
    d_cleaned = cleaned;
    d_moments = &moments;
    d_shared.clear();
    d_scatter.clear();
    d_rough = false;
    d_has_copies = false;
    d_augmented = false;
    d_rank = 0;
    d_rows.resize(moments.elements());
    std::iota(d_rows.begin(), d_rows.end(), 0);
    for (double least = 0;; least = prior::dead_power * d_values[dimensions() / 2]) {
        const auto dead = [&](int n) { return moments.covariance(n, n).real() <= least; };
        const auto end = std::remove_if(d_rows.begin(), d_rows.end(), dead);
        if (least > 0 && end == d_rows.end()) {
            return;
        }
        d_rows.erase(end, d_rows.end());
        d_whitening.assign(vectors_for(moments.elements()), Lanes{});
        for (const int n : d_rows) {
            floats(d_whitening.data())[n] = 1;
        }
        solve();
        if (d_rows.empty()) {
            return;
        }
    }
}

void Subspace::solve() {
    const int rows = count(d_rows);
    const int order = d_augmented ? 2 * rows : rows;
    d_values.resize(order);
    d_tails.assign(order + 1, 0);
    d_vectors.zero(order, count(d_whitening));
    if (order == 0) {
        return;
    }
    if (d_augmented) {
        d_eigen.solve(order, tolerance(), [&](int i, int j) {
            const int n = d_rows[i / 2];
            const int m = d_rows[j / 2];
            const Precise pseudo = d_moments->pseudo_covariance(n, m) * (double{scale(n)} * scale(m));
            return real_covariance(covariance(i / 2, j / 2), pseudo, i % 2, j % 2);
        });
    } else {
        d_eigen.solve(order, tolerance(), [&](int i, int j) { return covariance(i, j); });
    }
    double least = prior::resolution * std::abs(d_eigen.value(0)) + tiny;
    for (const int n : d_rows) { // the products of a constant all round alike
        least += 30 * prior::resolution * std::norm(d_moments->mean()[n]) * square(scale(n));
    }
    for (int k = order - 1; k >= 0; --k) {
        d_values[k] = std::max(d_eigen.value(k), least);
        d_tails[k] = d_tails[k + 1] + d_values[k];
        for (int i = 0; i < rows; ++i) {
            d_vectors[k].set(d_rows[i], d_augmented ? unstacked(d_eigen, k, i) : d_eigen.vector(k, i));
        }
    }
}

void Subspace::count_waveforms(double snapshots) {
    d_snapshots = std::max(snapshots, 1.0);
    find_rank();
    if (d_noncircular && d_sources >= count(d_rows) && count(d_rows) >= 2) {
        try_augmented();
    }
}

void Subspace::model_noise() {
    const int rows = count(d_rows);
    if (d_augmented || rows < 2 || d_moments->snapshots() < prior::fewest_per_element * rows) {
        return;
    }
    if (!d_cleaned && has_noncircular_floor()) {
        try_augmented();
    }
    if (!d_augmented && d_moments->snapshots() >= prior::short_frame) {
        fit_noise();
    }
}

void Subspace::catch_up(const Pass& pass) {
    const int rank = rank_above(prior::cleaning_bias * noise());
    d_directions.zero(rank, d_vectors.vectors());
    for (const int m : d_rows) {
        for (const int n : d_rows) {
            const Complex entry = Complex(pass.shortfall(n, m, rank)) * (scale(n) * scale(m));
            for (int k = 0; k < rank; ++k) {
                d_directions[k].set(n, d_directions[k].at(n) + entry * d_vectors[k].at(m));
            }
        }
    }
    for (int k = 0; k < rank; ++k) {
        for (int j = rank; j < dimensions(); ++j) {
            const Complex turn = inner(d_vectors[j], d_directions[k]) / static_cast<float>(d_values[k] - d_values[j]);
            add_times(d_vectors[k], d_vectors[j], turn);
        }
        assign_times(d_vectors[k], d_vectors[k], 1 / std::sqrt(dot(d_vectors[k], d_vectors[k])));
    }
}

void Subspace::find_scatter(Tiles& tiles) {
    if (d_rank == 0 || d_augmented || d_rough || tiles.empty()) {
        return;
    }
    int beams = d_rank + (d_rank < most_rank() && significance_of(d_rank) > prior::scan_significance ? 1 : 0);
    while (d_cleaned && beams > 1 &&
           power(beams - 1) < prior::cleaning_bias * noise()) { // it may be the cleaning's own
        --beams;
    }
    // If the waveforms fill the array, what passes for noise may be scatter too.
    const bool is_full = d_rank + 1 == dimensions() && beams == d_rank;
    const int tested = is_full ? beams + 1 : beams;
    if (tested < 2) {
        return;
    }
    d_directions.reshape(beams + 1, d_vectors.vectors());
    for (int k = 0; k <= beams; ++k) {
        assign(d_directions[k], d_vectors[k < beams ? k : (beams + dimensions()) / 2]);
    }
    const std::vector<Coherence>& found = tiles.count_waveforms(d_directions, d_whitening);
    bool any = false;
    for (int k = 0; k < tested; ++k) {
        const double power = k < d_rank || is_full ? found[k].share * d_values[k] : 0;
        const bool is_all = !found[k].is_new && (any || found[k].is_copy || found[k].is_steady);
        d_scatter.push_back({is_all || any ? power : 0, is_all});
        d_has_copies = d_has_copies || found[k].is_copy;
        any = any || is_all;
    }
    // A carrier has no modulation to show its copies by, but only motion gives it diffuse scatter.
    for (int rank = 2; rank <= d_rank; ++rank) {
        d_has_copies = d_has_copies || ends_in_scatter(rank);
    }
    // In long tiles that scatter drifts, and looks new. It is still scatter if it does not stand above the rest.
    for (int k = tested - 2; k > 0 && d_has_copies; --k) {
        if (found[k].is_new && found[k].was_steady && is_scatter(k + 1) &&
            power(k) < prior::scatter_step * power(k + 1)) {
            d_scatter[k] = {power(k), true};
        }
    }
}

int Subspace::waveforms_in(int rank) const {
    int waveforms = rank;
    for (int k = 1; k < rank && d_has_copies; ++k) {
        waveforms -= is_scatter(k) ? 1 : 0;
    }
    return waveforms;
}

double Subspace::scatter_beyond(int rank) const {
    double total = 0;
    for (int k = rank; k < count(d_scatter); ++k) {
        total += d_scatter[k].power;
    }
    return total / std::max(dimensions() - rank, 1);
}

int Subspace::most_rank() const {
    const int width = d_augmented ? 2 : 1;
    const double spanned = d_moments->snapshots() - (d_moments->is_centred() ? 1 : 0);
    return static_cast<int>(std::max(std::min<double>({1.0 * dimensions() - width, spanned, 1.0 * max_paths}), 0.0));
}

double Subspace::significance_of(int k) const {
    const double nats = significance(d_values[k] / d_tails[k], dimensions() - k, d_snapshots - k);
    return d_augmented ? nats / 2 : nats; // real noise has half the degrees of freedom
}

//! The test runs upwards, since equal waveforms would hide one another from above.
void Subspace::find_rank() {
    const double spanned = std::min<double>(dimensions(), std::floor(d_moments->snapshots()));
    d_rank = static_cast<int>(spanned) - 1;
    while (d_rank > 0 && significance_of(d_rank - 1) < prior::rank_penalty) {
        --d_rank;
    }
    d_rank = std::clamp(d_rank, 0, most_rank());
}

double Subspace::noise_beyond(int rank) const {
    if (rank >= dimensions()) {
        return tiny;
    }
    return d_tails[rank] / (dimensions() - rank) * d_snapshots / std::max(d_snapshots - rank, 1.0);
}

//! Noise that is not white shows as weak waveforms, as many, or as one that a single channel holds.
void Subspace::fit_noise() {
    const int rows = count(d_rows);
    if (d_rank == 0) {
        return;
    }
    bool suspect = d_values[d_rank - 1] < prior::uneven_noise_reach * noise() || 2 * d_rank > rows;
    for (const int n : d_rows) {
        double outside = 0;
        for (int k = 0; k < rows; ++k) {
            outside += std::norm(d_vectors[k].at(n)) * noise() / d_values[k];
        }
        suspect = suspect || outside * prior::uneven_noise_reach * rows < rows - d_rank;
    }
    if (!suspect) {
        return;
    }
    if (rows > prior::most_gains || d_rank == max_paths) {
        return fit_rough_noise();
    }
    d_work.resize(std::size_t(rows) * rows);
    for (int i = 0; i < rows * rows; ++i) {
        d_work[i] = covariance(i % rows, i / rows) + (i % rows == i / rows ? prior::resolution * d_values[0] : 0);
    }
    if (auto found = d_noise_model.fit(d_work, d_rows, d_snapshots, d_rank)) {
        std::vector<double> sorted = found->levels;
        std::sort(sorted.begin(), sorted.end());
        for (int i = 0; i < rows; ++i) {
            floats(d_whitening.data())[d_rows[i]] =
                static_cast<float>(std::sqrt(sorted[(rows - 1) / 2] / found->levels[i]));
        }
        d_shared.assign(found->shared.begin(), found->shared.end());
        solve();
        find_rank();
        d_rank = d_shared.empty() ? std::min(d_rank, found->rank) : found->rank;
    }
}

//! Among many elements, a channel's noise is its power outside the strong waveforms, and that needs no fit. If too many
//! eigenvalues still stand out, the floor itself is rough, as under a bright sky.
void Subspace::fit_rough_noise() {
    const int rows = count(d_rows);
    const int strong = strong_rank();
    for (const int n : d_rows) {
        double share = prior::resolution;
        double level = prior::resolution * noise();
        for (int k = strong; k < rows; ++k) {
            share += std::norm(d_vectors[k].at(n));
            level += std::norm(d_vectors[k].at(n)) * d_values[k];
        }
        floats(d_whitening.data())[n] = static_cast<float>(std::sqrt(d_values[(strong + rows) / 2] * share / level));
    }
    solve();
    find_rank();
    d_rough = d_rank == max_paths && strong < max_paths;
}

void Subspace::keep_only(const Basis& basis, int rank, double snapshots) {
    const int rows = count(d_rows);
    const double floor = median();
    std::vector<Precise> removed(std::size_t(rows) * rows);
    d_directions.reshape(1, d_vectors.vectors());
    const Column inside = d_directions[0];
    for (int k = 0; k < rows; ++k) {
        const ConstColumn whole = d_vectors[k];
        assign(inside, whole);
        basis.remove_from(inside);
        inside.fill([&](int v) { return whole[v] - inside[v]; });
        for (int i = 0; i < rows * rows; ++i) {
            const int n = d_rows[i / rows];
            const int m = d_rows[i % rows];
            const Complex lost = whole.at(n) * std::conj(whole.at(m)) - inside.at(n) * std::conj(inside.at(m));
            removed[i] += Precise(lost) * ((d_values[k] - floor) / (scale(n) * scale(m)));
        }
    }
    d_shared = std::move(removed);
    solve();
    d_rank = rank;
    d_snapshots = std::min(d_snapshots, snapshots);
    d_rough = false;
}

Precise Subspace::pseudo_covariance(ConstColumn a, ConstColumn b) const {
    Phasors total{};
    Complex mean_a = 0;
    Complex mean_b = 0;
    for (int v = 0; v < a.vectors; ++v) {
        Phasors row{};
        for (const int m : d_rows) {
            row += d_moments->pseudo_column(m)[v] * splat(std::conj(b.at(m)) * scale(m));
        }
        total += row * conj(a[v]) * d_whitening[v];
    }
    for (int n = 0; n < d_moments->elements() && d_moments->is_centred(); ++n) {
        mean_a += std::conj(a.at(n)) * scale(n) * Complex(d_moments->mean()[n]);
        mean_b += std::conj(b.at(n)) * scale(n) * Complex(d_moments->mean()[n]);
    }
    return sum(total) - mean_a * mean_b;
}

//! Noise is circular. If what passes for it is not, real-valued waveforms hide a lower floor.
bool Subspace::has_noncircular_floor() const {
    if (!d_noncircular || d_augmented || count(d_rows) > max_paths) {
        return false;
    }
    const int rest = dimensions() - d_rank;
    const int tested = std::min(rest, 4);
    double energy = 0;
    for (int i = d_rank; i < d_rank + tested; ++i) {
        for (int j = d_rank; j <= i; ++j) {
            energy += std::norm(pseudo_covariance(d_vectors[i], d_vectors[j])) / (i == j ? 2 : 1);
        }
    }
    return beyond_chance(energy * d_snapshots / square(noise()), triangle(tested));
}

void Subspace::try_augmented() {
    const double complex_noise = noise();
    const int complex_rank = d_rank;
    d_augmented = true;
    solve();
    find_rank();
    if (noise() > complex_noise / 2) {
        d_augmented = false;
        solve();
        d_rank = complex_rank;
    }
}

double Subspace::power(int k) const {
    return std::max(d_values[k] - noise_beyond(std::max(d_rank, k + 1)), prior::resolution * d_values[k]);
}

double Subspace::power_outside(int rank, Column direction) const {
    for (int k = 0; k < rank; ++k) {
        add_times(direction, d_vectors[k], -inner(d_vectors[k], direction));
    }
    assign_times(direction, direction, static_cast<float>(1 / std::sqrt(dot(direction, direction) + tiny)));
    double total = 0;
    for (int k = rank; k < dimensions(); ++k) {
        total += d_values[k] * std::norm(inner(d_vectors[k], direction));
    }
    return total - noise_beyond(rank);
}

int Subspace::rank_above(double least_power) const {
    int rank = 0;
    while (rank < d_rank && power(rank) > least_power && is_clear_of_distortion(rank)) {
        ++rank;
    }
    while (ends_in_scatter(rank)) {
        --rank;
    }
    return rank;
}

//! The power along an eigenvector of scatter that has unit power at each element. A circle has modes with none.
double Subspace::isotropic_gain(int k) const {
    double gain = 1;
    for (const int n : d_rows) {
        for (const int m : d_rows) {
            const double product = (std::conj(d_vectors[k].at(n)) * d_vectors[k].at(m)).real();
            gain += product * d_noise_model.isotropic_correlation(n, m);
        }
    }
    return gain;
}

//! A reflection stands far above the scatter that the weaker eigenvalues show.
bool Subspace::ends_in_scatter(int rank) const {
    if (rank < 2 || !is_scatter(rank - 1)) {
        return false;
    }
    const int left = dimensions() - rank;
    double gain_left = left;
    for (int k = 0; k < rank; ++k) { // the gains sum to the dimensions
        gain_left += 1 - isotropic_gain(k);
    }
    return power(rank - 1) * gain_left <
           isotropic_gain(rank - 1) * left *
               (prior::reflection_gap * scatter_beyond(rank) + prior::hidden_scatter * noise());
}

Levels Subspace::artefact_penalty(int k) const {
    const double scatter = k > 0 ? scatter_beyond(k) : 0;
    while (is_scatter(k)) {
        ++k;
    }
    if (k >= d_rank) {
        return 0;
    }
    const bool measured = shows_noise(count(d_rows), d_augmented ? k / 2 : k);
    Levels scale = (measured ? prior::artefact_of_noise : prior::artefact_of_unmeasured_noise) * noise_beyond(d_rank);
    scale += scatter;
    if (d_cleaned) { // impulses that outlast the cleaning are as large as the noise's own eigenvalues
        scale += noise_beyond(d_rank) * (std::sqrt(dimensions() / d_snapshots) + prior::cleaning_bias);
    }
    const double strongest = k > 0 ? power(0) : 0;
    for (int level = 0; level < level_count; ++level) {
        const double wander =
            std::min(prior::artefact_of_stray * square(prior::imperfections[level].stray), prior::most_wander);
        scale[level] += (prior::artefact_of_signal + d_distortion + wander) * strongest;
    }
    const Levels size = power(k) / scale;
    const Levels penalty = log(size * size + 1) * (prior::artefact_tail / 2);
    // The weakest may be noise after all.
    return k + 1 < d_rank ? penalty : 0 - max(0 - penalty, prior::faint_penalty - significance_of(k));
}

bool Subspace::stands_above_noise() const {
    const auto is_far_too_loud = [&](int n) { return scale(n) * prior::uneven_noise_reach < 1; };
    return (d_rank > 0 && power(0) > noise()) || std::any_of(d_rows.begin(), d_rows.end(), is_far_too_loud);
}

double Subspace::signal_in(int element) const {
    double total = 0;
    for (int k = 0; k < d_rank; ++k) {
        total += power(k) * std::norm(d_vectors[k].at(element));
    }
    return total;
}

void Subspace::quiet_beams(Columns& to) const {
    constexpr int enough = 3;
    const int last = std::max(std::min(dimensions(), static_cast<int>(d_moments->snapshots()) / 2), 1) - 1;
    const double spread = 1 + 2 * std::sqrt(dimensions() / d_moments->snapshots());
    int first = last;
    while (first > std::max(last + 1 - enough, 0) && d_values[first - 1] < spread * d_values[last]) {
        --first;
    }
    to.reshape(std::min(enough, count(d_rows) - first), d_vectors.vectors());
    for (int k = first; k < first + to.size(); ++k) {
        const auto factor = static_cast<float>(1 / std::sqrt(d_values[k] + 10 * prior::resolution * d_values[0]));
        to[k - first].fill([&](int v) { return d_vectors[k][v] * (d_whitening[v] * factor); });
    }
}

Subspace::Mean Subspace::judge_mean() const {
    double inside = 0;
    double outside = 0;
    for (int k = 0; k < dimensions(); ++k) {
        Precise share = 0;
        for (const int n : d_rows) {
            share += Precise(std::conj(d_vectors[k].at(n)) * scale(n)) * d_moments->mean()[n];
        }
        const double energy = d_augmented ? square(share.real()) : std::norm(share);
        (k < d_rank ? inside : outside) += energy * (k < d_rank ? d_values[k] / square(power(k)) : 1);
    }
    // A mean that the waveforms carry strays from their span as far as that is in doubt.
    if (inside > prior::most_mean ||
        beyond_chance(d_snapshots * outside / (noise_beyond(d_rank) * (1 + inside)), dimensions() - d_rank)) {
        return Mean::offset;
    }
    return beyond_chance(d_snapshots * inside, d_rank) ? Mean::signal : Mean::chance;
}

//! Fills in all but the vectors, which stand for the first `rank` waveforms and have the eigenvalues value(k).
template <class Value>
void Subspace::describe(SignalSpace& to, int rank, bool real, Value value) const {
    const double width = real ? 1 : 2;
    const double part = real && !d_augmented ? 0.5 : 1; // of a complex eigenvalue, in one real dimension
    const double noise = noise_beyond(std::max(rank, d_rank)) * part;
    const double artefact = rank < d_rank ? power(rank) * part : 0;
    const double most = 0.5 / count(d_rows); // of a unit vector's entries
    to.real = real;
    to.artefact_penalty = artefact_penalty(rank);
    to.unevenness = shows_noise(count(d_rows), d_augmented ? rank / 2 : rank) ? 0 : noise;
    to.scatter = scatter_beyond(rank) * width / 2;
    for (auto* each : {&to.powers, &to.sampling, &to.artefacts}) {
        each->resize(to.size());
    }
    for (int k = 0; k < to.size(); ++k) {
        const double power = to.powers[k] = std::max(value(k) - noise, prior::resolution * value(k));
        to.sampling[k] = std::min(value(k) * noise / (width * d_snapshots * square(power)), most);
        to.artefacts[k] = most * square(artefact / std::max(power, artefact)) / 2;
        to.artefacts[k] +=
            std::min(to.scatter * power / (width * prior::scatter_looks * square(power - to.scatter) + tiny), most);
        if (d_cleaned && rank > 1) {
            to.artefacts[k] += most * square(std::min(prior::cleaning_bias * noise / power, 1.0));
        }
    }
}

void Subspace::signal_space(int rank, SignalSpace& to) const {
    to.vectors.reshape(rank, d_vectors.vectors());
    for (int k = 0; k < rank; ++k) {
        assign(to.vectors[k], d_vectors[k]);
    }
    describe(to, rank, d_augmented, [&](int k) { return d_values[k]; });
}

void Subspace::constant_space(const std::vector<Precise>& constant, SignalSpace& to) const {
    to = {};
    to.vectors.zero(1, d_vectors.vectors());
    const Column eigenvector = to.vectors[0];
    for (const int n : d_rows) {
        eigenvector.set(n, Complex(constant[n]) * scale(n));
    }
    const double power = dot(eigenvector, eigenvector) + prior::resolution * noise();
    assign_times(eigenvector, eigenvector, static_cast<float>(1 / std::sqrt(power)));
    to.powers = {power};
    to.sampling = {d_tails[0] / (2 * count(d_rows) * d_snapshots * power)};
    to.artefacts = {0};
}

bool Subspace::real_space(int rank, SignalSpace& to) {
    if (d_augmented || !d_noncircular || rank == 0) {
        return false;
    }
    d_work.resize(triangle(rank));
    double improper = 0;
    for (int i = 0; i < rank; ++i) {
        for (int j = 0; j <= i; ++j) {
            d_work[packed(i, j)] = pseudo_covariance(d_vectors[i], d_vectors[j]);
            improper += std::norm(d_work[packed(i, j)]) / (d_values[i] * d_values[j]) * (i == j ? 1 : 2);
        }
    }
    if (improper < prior::quadrature_share) { // a clear real-valued waveform gives 1
        return false;
    }
    d_eigen.solve(2 * rank, tolerance(), [&](int i, int j) {
        return real_covariance(i / 2 == j / 2 ? d_values[i / 2] : 0, d_work[packed(i / 2, j / 2)], i % 2, j % 2);
    });
    const double noise = noise_beyond(std::max(rank, d_rank)) / 2;
    const double by_chance = square(1 + std::sqrt(rank / d_snapshots)) + prior::chance * std::sqrt(2 / d_snapshots);
    const double artefact = rank < d_rank ? power(rank) / 2 : 0;
    const double quadrature = std::min(prior::quadrature_noise * by_chance * (noise + artefact),
                                       noise + prior::quadrature_share * power(rank - 1) / 2);
    int real_rank = rank;
    while (real_rank < 2 * rank && d_eigen.value(real_rank) > quadrature) {
        ++real_rank;
    }
    if (real_rank == 2 * rank) {
        return false;
    }
    to.vectors.zero(real_rank, d_vectors.vectors());
    for (int k = 0; k < real_rank; ++k) {
        for (int i = 0; i < rank; ++i) {
            add_times(to.vectors[k], d_vectors[i], unstacked(d_eigen, k, i));
        }
    }
    describe(to, rank, true, [&](int k) { return std::max(d_eigen.value(k), noise); });
    return true;
}

} // namespace gr::sbldoa::SBLDOA_BUILD
