// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

#include "assembly.h"

namespace gr::sbldoa::SBLDOA_BUILD {

void Assembly::solve(const Samples& samples, int thinning, ArrayMemory* memory, Estimate& estimate) {
    const bool resumes = d_resumes_left > 0;
    d_resumes_left = resumes ? d_resumes_left - 1 : prior::frames_between_searches - 1;
    d_alternation.solve(samples, thinning, {memory}, resumes);
    finish(memory, estimate);
}

Estimate Assembly::explain(const std::vector<Precise>& covariance, double snapshots, const TileSamples& tiles,
                           ArrayMemory& memory) {
    Estimate estimate;
    d_alternation.explain(covariance, snapshots, tiles, {&memory});
    finish(&memory, estimate);
    return estimate;
}

void Assembly::finish(ArrayMemory* memory, Estimate& estimate) {
    report(estimate);
    if (memory != nullptr && !d_alternation.is_empty()) {
        d_search.learn(*memory);
    }
}

std::vector<Precise> Assembly::differentiate(double place, double height, const std::vector<Precise>& coupling) {
    Columns columns;
    columns.zero(3 + count(coupling), d_response.vectors());
    d_response.set_state({coupling, {}, std::vector<signed char>(d_response.elements(), 1)},
                         std::vector<Lanes>(d_response.vectors(), splat(1)));
    d_response.differentiate({place, height}, columns, 0);
    std::vector<Precise> rows(std::size_t(columns.size()) * d_response.elements());
    for (int i = 0; i < count(rows); ++i) {
        rows[i] = columns[i / d_response.elements()].at(i % d_response.elements());
    }
    return rows;
}

std::vector<double> Assembly::costs() const {
    const double* first = doubles(d_search.best().costs.parts.data());
    return {first, first + level_count};
}

std::unique_ptr<Engine> make_engine(const Settings& settings) { return std::make_unique<Assembly>(settings); }

} // namespace gr::sbldoa::SBLDOA_BUILD
