// Copyright 2027 The gr-sbldoa authors
// SPDX-License-Identifier: GPL-3.0-or-later

// Samples come in through the buffer protocol and answers leave as bytes. py::array is avoided
// because pybind11 before 2.12 misreads NumPy 2's arrays.

#include <gnuradio/sbldoa/batch.h>

#include <pybind11/complex.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <limits>

namespace py = pybind11;
using namespace gr::sbldoa;

namespace {

//! Holds an array of ([frames,] elements, snapshots) open, or a tuple with ([frames,] snapshots) for each element.
class HeldFrames {
public:
    HeldFrames(const py::object& samples, const Solver& solver, py::ssize_t dimensions) {
        const bool apart = py::isinstance<py::tuple>(samples);
        for (const py::handle part : apart ? py::tuple(samples) : py::tuple(py::make_tuple(samples))) {
            const auto& buffer = d_buffers.emplace_back(part.cast<py::buffer>().request());
            const auto& first = d_buffers.front();
            if (buffer.ndim != dimensions - (apart ? 1 : 0) ||
                buffer.shape.back() > std::numeric_limits<int>::max() / 2 ||
                std::tie(buffer.shape, buffer.strides, buffer.format) !=
                    std::tie(first.shape, first.strides, first.format)) {
                throw py::value_error("the samples' shape does not suit the array");
            }
            for (py::ssize_t n = 0; n < (apart ? 1 : buffer.shape[dimensions - 2]); ++n) {
                d_rows.push_back(static_cast<const std::byte*>(buffer.ptr) + n * buffer.strides[dimensions - 2]);
            }
        }
        if (d_rows.size() != std::size_t(solver.elements())) {
            throw py::value_error("the samples' shape does not suit the array");
        }
        const auto& buffer = d_buffers.front();
        const bool single = buffer.format == "Zf" || buffer.format == "=Zf";
        if (!single && buffer.format != "Zd" && buffer.format != "=Zd") {
            throw py::type_error("samples must be complex64 or complex128");
        }
        const Samples first{d_rows.data(), 0, !single, static_cast<int>(buffer.shape.back()), buffer.strides.back()};
        d_frames = dimensions == 2 ? Frames{first} : Frames{first, buffer.shape[0], buffer.strides[0]};
    }

    [[nodiscard]] const Frames& frames() const { return d_frames; }

private:
    std::vector<py::buffer_info> d_buffers;
    std::vector<const std::byte*> d_rows;
    Frames d_frames;
};

TileSamples tiles_in(const py::buffer_info& buffer) {
    if (buffer.format != "Zf" || buffer.ndim != 3 || PyBuffer_IsContiguous(buffer.view(), 'C') == 0 ||
        buffer.size > std::numeric_limits<int>::max() / max_paths) {
        throw py::value_error("tiles must be contiguous complex64, of shape (count, elements, cells)");
    }
    return {static_cast<const std::complex<float>*>(buffer.ptr), static_cast<int>(buffer.shape[0]),
            static_cast<int>(buffer.shape[1]), static_cast<int>(buffer.shape[2])};
}

template <class Number>
py::bytearray bytes_of(const std::vector<Number>& numbers) {
    return {static_cast<const char*>(static_cast<const void*>(numbers.data())), numbers.size() * sizeof(Number)};
}

template <class Job>
Packed without_gil(const py::object& samples, const Solver& solver, py::ssize_t dimensions, Job job) {
    const HeldFrames held(samples, solver, dimensions);
    Frames frames = held.frames();
    frames.poll = [] { // for Ctrl-C
        const py::gil_scoped_acquire locked;
        if (PyErr_CheckSignals() != 0) {
            throw py::error_already_set();
        }
    };
    const py::gil_scoped_release unlocked;
    return job(frames);
}

py::tuple tuple_of(const Packed& packed) { return py::make_tuple(bytes_of(packed.values), bytes_of(packed.edges)); }

std::vector<Precise> complex_numbers(const py::bytes& bytes) {
    const std::string_view view = bytes;
    std::vector<Precise> numbers(view.size() / sizeof(Precise));
    std::copy_n(view.data(), numbers.size() * sizeof(Precise), static_cast<char*>(static_cast<void*>(numbers.data())));
    return numbers;
}

py::bytearray bytes_of(const Estimate& estimate) {
    Packed packed;
    append(estimate, packed);
    return bytes_of(packed.values);
}

template <class Job>
py::tuple separated(Job job) {
    const Separation separation = [&] {
        const py::gil_scoped_release unlocked;
        return job();
    }();
    return py::make_tuple(bytes_of(separation.estimate), bytes_of(separation.waveforms),
                          bytes_of(separation.responses));
}

} // namespace

PYBIND11_MODULE(_kernel, module) {
    module.def("instruction_sets", &Solver::instruction_sets);
    py::class_<ArrayMemory>(module, "ArrayMemory").def(py::init());
    py::class_<Antennas>(module, "Antennas")
        .def(py::init([](std::vector<std::array<double, 2>> positions, bool line, std::array<double, 2> sector,
                         int coupling_taps, const std::array<py::bytes, 3>& modes, std::optional<Precise> kappa,
                         const py::bytes& table, std::vector<double> table_stray, double bearing_error,
                         double beacon_bearing, std::vector<Precise> beacon_pattern) {
            return Antennas{std::move(positions),
                            line,
                            sector,
                            coupling_taps,
                            complex_numbers(modes[0]),
                            complex_numbers(modes[1]),
                            complex_numbers(modes[2]),
                            kappa,
                            complex_numbers(table),
                            std::move(table_stray),
                            bearing_error,
                            beacon_bearing,
                            std::move(beacon_pattern)};
        }));
    py::class_<Solver>(module, "Solver")
        .def(py::init([](const Antennas& antennas, int sources, bool noncircular, bool keep_dc,
                         std::vector<Precise> channel_gains, std::vector<Precise> pending_gains,
                         const std::string& instruction_set) {
            return std::make_unique<Solver>(
                Settings{antennas, sources, noncircular, keep_dc, std::move(channel_gains), std::move(pending_gains)},
                instruction_set);
        }))
        .def_property_readonly("longest_frame", &Solver::longest_frame)
        .def("solve",
             [](Solver& solver, const py::object& frame) {
                 return bytes_of(without_gil(frame, solver, 2, [&](const Frames& one) {
                                     return solve_each(solver, one, 1);
                                 }).values);
             })
        .def("solve_each",
             [](Solver& solver, const py::object& frames, int threads) {
                 return tuple_of(without_gil(frames, solver, 3,
                                             [&](const Frames& all) { return solve_each(solver, all, threads); }));
             })
        .def("follow",
             [](Solver& solver, const py::object& frames, ArrayMemory& memory) {
                 return tuple_of(
                     without_gil(frames, solver, 3, [&](const Frames& all) { return follow(solver, memory, all); }));
             })
        .def("explain",
             [](Solver& solver, const py::bytes& covariance, double snapshots, const std::optional<py::buffer>& tiles,
                ArrayMemory& memory) {
                 const auto numbers = complex_numbers(covariance);
                 const auto buffer = tiles ? tiles->request() : py::buffer_info();
                 const auto cells = tiles ? tiles_in(buffer) : TileSamples();
                 return bytes_of([&] {
                     const py::gil_scoped_release unlocked;
                     return solver.explain(numbers, snapshots, cells, memory);
                 }());
             })
        .def("separate",
             [](Solver& solver, const py::buffer& frame, const std::vector<double>& bearings) {
                 const HeldFrames held(frame, solver, 2);
                 return separated([&] { return solver.separate(held.frames().first, bearings); });
             })
        .def("separate_last",
             [](Solver& solver, const std::vector<double>& bearings) {
                 return separated([&] { return solver.separate_last(bearings); });
             })
        .def("differentiate", &Solver::differentiate)
        .def("costs", &Solver::costs)
        .def("reset", &Solver::reset, py::call_guard<py::gil_scoped_release>());
}
