// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// Puts the parts together, and decides when a stream's frame may start from the one before.

#include "../engine.h"

#include "separation.h"

namespace gr::sbldoa::SBLDOA_BUILD {
namespace {

class Assembly final : public Engine {
public:
    explicit Assembly(Settings settings)
        : d_settings(std::move(settings)), d_alternation(d_settings), d_report(d_settings, d_alternation), d_separator(d_alternation, d_report) {}

    void solve(const Samples& samples, int thinning, ArrayMemory* memory, const std::vector<double>* bearings,
               Estimate& estimate) override {
        const bool resumes = d_resumes_left > 0;
        d_resumes_left = resumes ? d_resumes_left - 1 : prior::frames_between_searches - 1;
        d_alternation.solve(samples, thinning, {memory, bearings}, resumes);
        finish(memory, estimate);
    }

    Estimate explain(const std::vector<Precise>& covariance, double snapshots, ArrayMemory& memory) override {
        Estimate estimate;
        d_alternation.explain(covariance, snapshots, {&memory});
        finish(&memory, estimate);
        return estimate;
    }

    Separation separate(const std::vector<double>& bearings) override {
        Separation separation;
        d_separator.separate(bearings, separation);
        return separation;
    }

    void forget() override { d_resumes_left = 0; }

private:
    void finish(ArrayMemory* memory, Estimate& estimate) {
        d_report.write(estimate);
        if (memory != nullptr && !d_alternation.is_empty()) {
            d_alternation.search.learn(*memory);
        }
    }

    Settings d_settings;
    Alternation d_alternation;
    Report d_report;
    Separator d_separator;
    int d_resumes_left = 0;
};

} // namespace

std::unique_ptr<Engine> make_engine(const Settings& settings) { return std::make_unique<Assembly>(settings); }

} // namespace gr::sbldoa::SBLDOA_BUILD
