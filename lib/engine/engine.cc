// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// Owns the parts, hands each those that it needs, and decides when a stream's frame may start from the one before.

#include "../engine.h"

#include "separation.h"

namespace gr::sbldoa::SBLDOA_BUILD {
namespace {

class Assembly final : public Engine {
public:
    explicit Assembly(Settings settings)
        : d_settings(std::move(settings)),
          d_response(d_settings.antennas),
          d_frame(d_settings),
          d_subspace(d_settings),
          d_coupling(d_settings.antennas, d_response),
          d_fit(d_response, d_subspace, d_coupling),
          d_search(d_settings, d_response, d_subspace, d_coupling, d_fit),
          d_paths(d_response, d_subspace, d_fit, d_tiles),
          d_alternation(d_settings, d_frame, d_tiles, d_subspace, d_search, d_paths),
          d_report(d_settings, d_response, d_frame, d_subspace, d_alternation, d_search, d_paths),
          d_separator(d_response, d_frame, d_subspace, d_alternation, d_search, d_paths, d_report) {}

    void solve(const Samples& samples, int thinning, ArrayMemory* memory, Estimate& estimate) override {
        const bool resumes = d_resumes_left > 0;
        d_resumes_left = resumes ? d_resumes_left - 1 : prior::frames_between_searches - 1;
        d_alternation.solve(samples, thinning, {memory}, resumes);
        finish(memory, estimate);
    }

    Estimate explain(const std::vector<Precise>& covariance, double snapshots, const TileSamples& tiles,
                     ArrayMemory& memory) override {
        Estimate estimate;
        d_alternation.explain(covariance, snapshots, tiles, {&memory});
        finish(&memory, estimate);
        return estimate;
    }

    Separation separate(const std::vector<double>& bearings) override {
        Separation separation;
        d_separator.separate(bearings, separation);
        return separation;
    }

    std::vector<Precise> differentiate(double place, double height, const std::vector<Precise>& coupling) override {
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

    [[nodiscard]] std::vector<double> costs() const override {
        const double* first = doubles(d_search.best().costs.parts.data());
        return {first, first + level_count};
    }

    void forget() override { d_resumes_left = 0; }

private:
    void finish(ArrayMemory* memory, Estimate& estimate) {
        d_report.write(estimate);
        if (memory != nullptr && !d_alternation.is_empty()) {
            d_search.learn(*memory);
        }
    }

    Settings d_settings;
    Response d_response;
    Frame d_frame;
    Tiles d_tiles;
    Subspace d_subspace;
    CouplingBelief d_coupling;
    Fit d_fit;
    Search d_search;
    Paths d_paths;
    Alternation d_alternation;
    Report d_report;
    Separator d_separator;
    int d_resumes_left = 0;
};

} // namespace

std::unique_ptr<Engine> make_engine(const Settings& settings) { return std::make_unique<Assembly>(settings); }

} // namespace gr::sbldoa::SBLDOA_BUILD
