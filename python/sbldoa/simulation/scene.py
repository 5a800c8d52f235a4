# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What is simulated: the array, the sources and the noise."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core import checks
from ..core.array.coupling import antenna_coupling, coupling_matrix
from ..core.array.geometry import Array, require_array
from .converter import Converter
from .propagation import LINE_OF_SIGHT, STILL, Motion, Multipath
from .signals import COHERENT, REAL_SIGNALS, SIGNALS, Waveform

PAPER_SNAPSHOTS = 20
MIN_ALPHA = 0.2
MAX_DELAY = 4096
_MAX_DB = 200.0


class Path(NamedTuple):
    """One source of a scene, with every setting spelt out."""

    angle: float
    power_db: float
    phase_deg: float | None
    emitter: int
    """The source whose waveform it carries: itself, unless it is coherent."""
    signal: str | Waveform
    samples_per_symbol: int
    carrier_offset: float
    delay: int = 0
    elevation: float = 0.0
    multipath: Multipath = LINE_OF_SIGHT

    @property
    def is_real(self) -> bool:
        """Whether it is strictly non-circular: a real waveform behind one fixed phase."""
        real = self.signal.is_real if isinstance(self.signal, Waveform) else self.signal in REAL_SIGNALS
        return real and not self.carrier_offset


@dataclass(frozen=True)
class Scene:
    """Narrowband far-field sources around an array. Change one with `dataclasses.replace`.

    Each setting from `signals` to `carrier_offsets` is one value for all sources, or one for each.

    Attributes:
        angles: bearings in degrees. There may be none.
        signals: one of "bpsk", "ask", "ook", "tone", "qpsk" or "gaussian". "coherent" is another path of the source
            before it.
        powers_db: power at an element, before coupling; 0 dB is magnitude 1.
        phases_deg: carrier phase at position (0, 0). Unless given, it is drawn from the seed.
        carrier_offsets: in cycles a sample, which is hertz divided by the sample rate.
        gsnr_db: the generalised SNR (Eq. 40) of a source of 0 dB, or `math.inf` for no noise. At alpha 2 the SNR is
            6 dB lower.
        alpha: 2 is Gaussian noise; the lower, the more impulsive.
        coupling: coefficients of a line array, nearest neighbour first. Estimators expect `array.coupling_taps` of
            them.
        gain_error_db: standard deviation of the channels' gains, which are drawn from the seed.
        phase_error_deg: standard deviation of the channels' phases, likewise.
        kappa: the coupling of wire antennas on any geometry, which the estimator is not told. None takes the array's
            own.
        elevations: degrees off the array's plane, for all sources or for each.
        delays: for each source, the samples by which a "coherent" path lags its emitter: a late echo.
        waveforms: for each source, your own samples in place of its entry in `signals`, or None. They are scaled to its
            power, and repeat when they run out.
        multipath: scatter and reflections, for all sources or for each. Each source's are drawn apart.
        motion: `angles` are the bearings at the stream's start.
        sample_rate: in Hz. Motion and delays in seconds need it.
        frequency: the carrier's, in Hz, which an array in metres follows. A speed needs it, unless the array has its
            own.
    """

    array: Array
    angles: Sequence[float] = ()
    signals: str | Sequence[str] = "bpsk"
    powers_db: float | Sequence[float] = 0.0
    phases_deg: float | Sequence[float] | None = None
    samples_per_symbol: int | Sequence[int] = 1
    carrier_offsets: float | Sequence[float] = 0.0
    gsnr_db: float = 20.0
    alpha: float = 2.0
    coupling: Sequence[complex] = ()
    gain_error_db: float = 0.0
    phase_error_deg: float = 0.0
    kappa: complex | None = None
    elevations: float | Sequence[float] = 0.0
    delays: int | Sequence[int] = 0
    waveforms: Sequence[ArrayLike | Waveform | None] = ()
    multipath: Multipath | Sequence[Multipath] = LINE_OF_SIGHT
    motion: Motion = STILL
    converter: Converter | None = None
    sample_rate: float | None = None
    frequency: float | None = None

    def __post_init__(self) -> None:
        require_array(self.array)
        if self.frequency is not None:
            self._store("array", self.array.at_frequency(self.frequency))
        self._store("angles", _numbers("angles", self.angles, -math.inf, math.inf))
        self._store("coupling", tuple(map(complex, _values("coupling", self.coupling, "iufc", "numbers"))))
        self._check_coupling()
        self._per_source("signals", _signals(self.signals))
        self._per_source("powers_db", _numbers("powers_db", self.powers_db, -_MAX_DB, _MAX_DB))
        self._per_source("carrier_offsets", _numbers("carrier_offsets", self.carrier_offsets, -0.5, 0.5))
        lengths = np.ravel(self.samples_per_symbol).tolist()
        self._per_source("samples_per_symbol", tuple(checks.whole_number("samples_per_symbol", n, 1) for n in lengths))
        self._per_source("elevations", _numbers("elevations", self.elevations, -90, 90))
        delays = np.ravel(self.delays).tolist()
        self._per_source("delays", tuple(checks.whole_number("delays", n, 0, MAX_DELAY) for n in delays))
        if self.phases_deg is not None:
            self._per_source("phases_deg", _numbers("phases_deg", self.phases_deg, -math.inf, math.inf))
        if self.gsnr_db != math.inf:
            self._single("gsnr_db", -_MAX_DB, _MAX_DB)
        self._single("alpha", MIN_ALPHA, 2)
        self._single("gain_error_db", 0, 20)
        self._single("phase_error_deg", 0, 360)
        self._check_waveforms()
        self._check_propagation()

    @property
    def carrier(self) -> float | None:
        """`frequency`, or else the array's."""
        return self.frequency or self.array.frequency

    @property
    def paths(self) -> tuple[Path, ...]:
        """The sources, in the order of `angles`."""
        paths: list[Path] = []
        settings = (self.powers_db, self.phases_deg, self.signals, self.samples_per_symbol, self.carrier_offsets)
        for index, angle in enumerate(self.angles):
            power, phase, signal, *shape = (_pick(setting, index) for setting in settings)
            if self.waveforms and self.waveforms[index] is not None:
                signal = self.waveforms[index]
            if signal == COHERENT:
                path = paths[-1]._replace(angle=angle, power_db=power, phase_deg=phase, delay=_pick(self.delays, index))
            else:
                path = Path(angle, power, phase, index, signal, *shape)
            paths.append(path._replace(elevation=_pick(self.elevations, index), multipath=_pick(self.multipath, index)))
        return tuple(paths)

    def responses(self) -> NDArray[np.complex128]:
        """(elements, sources): what the antennas deliver of each source, before the channels' errors."""
        return self.responses_to(np.array(self.angles), np.array(self.elevations))

    def responses_to(self, angles: NDArray[np.float64], elevations: NDArray[np.float64]) -> NDArray[np.complex128]:
        """(elements, ...): the same for any bearings and elevations, in degrees."""
        array = self.array
        if array.table is not None:
            return array.steering(angles)
        theta, flat = np.radians(angles), np.cos(np.radians(elevations))
        directions = (flat * np.array([np.sin(theta), np.cos(theta)])).reshape(2, -1)
        waves = np.exp(2j * np.pi * array.positions @ directions)
        if kappa := array.kappa if self.kappa is None else self.kappa:
            waves = antenna_coupling(array.positions, kappa) @ waves
        return np.asarray(coupling_matrix(array.elements, self.coupling) @ waves).reshape(len(waves), *angles.shape)

    def _store(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def _single(self, name: str, low: float, high: float) -> None:
        if np.ndim(getattr(self, name)):
            raise TypeError(f"{name} must be one number, not {getattr(self, name)!r}")
        self._store(name, _numbers(name, getattr(self, name), low, high)[0])

    def _per_source(self, name: str, values: tuple[Any, ...]) -> None:
        if len(values) not in (1, len(self.angles)):
            raise ValueError(f"{name} needs one value, or one for each of {len(self.angles)} angles, not {len(values)}")
        self._store(name, values[0] if len(values) == 1 else values)

    def _check_waveforms(self) -> None:
        if len(self.waveforms) not in (0, len(self.angles)):
            raise ValueError(
                f"waveforms needs a row of samples, or None, for each of {len(self.angles)} angles, "
                f"not {len(self.waveforms)} entries"
            )
        own = (each if each is None or isinstance(each, Waveform) else Waveform(each) for each in self.waveforms)
        self._store("waveforms", tuple(own))

    def _check_propagation(self) -> None:
        given = self.multipath if isinstance(self.multipath, list | tuple) else [self.multipath]
        multipaths = tuple(checks.instance("multipath", each, Multipath) for each in given)
        self._per_source("multipath", multipaths)
        timed = checks.instance("motion", self.motion, Motion) != STILL or any(each.has_delays for each in multipaths)
        if checks.positive_or_none("sample_rate", self.sample_rate) is None and timed:
            raise ValueError("motion and delays in seconds need the sample rate, in Hz")
        if self.motion.speed_m_s and self.carrier is None:
            raise ValueError("Doppler shifts follow the frequency: a scene with a speed needs it, in Hz")
        if self.converter is not None:
            checks.instance("converter", self.converter, Converter)

    def _check_coupling(self) -> None:
        if self.kappa is not None and not np.isfinite(_values("kappa", self.kappa, "iufc", "a number")).all():
            raise ValueError(f"kappa must be finite, not {self.kappa}")
        if self.array.table is not None and (self.coupling or self.kappa or np.any(self.elevations)):
            raise ValueError("a measured array has its own coupling, and no response off its plane")
        if self.coupling and not self.array.is_line:
            raise ValueError("coupling can be simulated for line arrays only: give kappa for others")
        if len(self.coupling) >= self.array.elements or not np.isfinite(self.coupling).all():
            raise ValueError(f"coupling takes at most {self.array.elements - 1} finite numbers, not {self.coupling}")


def paper_scene(**changes: Any) -> Scene:
    """The scenario of Jian et al., section 6, with any of its settings changed. Its frames have 20 snapshots."""
    array = Array.linear(10, spacing=0.5, coupling_taps=1)
    return replace(Scene(array, (-10.56, 9.7), gsnr_db=10.0, alpha=1.2, coupling=(0.9174 + 0.3577j,)), **changes)


def _pick(setting: Any, index: int) -> Any:
    return setting[index] if isinstance(setting, tuple) else setting


def _values(name: str, given: Any, kinds: str, expected: str) -> list[Any]:
    values = np.asarray(given)
    if values.ndim > 1 or (values.size and values.dtype.kind not in kinds):
        raise TypeError(f"{name} must be {expected}, not {given!r}")
    return list(values.ravel().tolist())


def _numbers(name: str, given: Any, low: float, high: float) -> tuple[float, ...]:
    values = tuple(map(float, _values(name, given, "iuf", "real numbers")))
    if not all(math.isfinite(value) and low <= value <= high for value in values):
        allowed = "finite" if high == math.inf else f"from {low:g} to {high:g}"
        raise ValueError(f"{name} must be {allowed}, not {given!r}")
    return values


def _signals(given: Any) -> tuple[str, ...]:
    names = tuple(_values("signals", given, "U", "names"))
    if not set(names) <= set(SIGNALS):
        raise ValueError(f"signals must be out of {', '.join(SIGNALS)}, not {given!r}")
    if names[:1] == (COHERENT,):
        raise ValueError("the first signal cannot be 'coherent': that copies the source before it")
    return names
