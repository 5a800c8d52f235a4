# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What vertical wire antennas receive, by NEC-2's method of moments. It shares no model with the solver."""

import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

_MEGAHERTZ = 299.8  # NEC-2's speed of light makes a metre one wavelength
_SEGMENTS, _MAST_SEGMENTS = 11, 21
_MAST_LENGTH, _MAST_RADIUS = 1.5, 0.008
_LOAD_OHMS = 50
_CURRENT = re.compile(r"^ +\d+ +\d+(?: +-?\d+\.\d+){4} +(\S+E\S+) +(\S+E\S+) ", re.MULTILINE)


@dataclass(frozen=True)
class Dipoles:
    """Centre-fed dipoles in free space. Lengths are in wavelengths."""

    positions: NDArray[np.float64]
    length: float
    radius: float
    mast: tuple[float, float] | None = None
    """Where a metal pole stands, which reaches as far above the feeds as below."""

    def responses(self, bearings: NDArray[np.float64]) -> NDArray[np.complex128]:
        """(elements, bearings): the loads' currents for a level, vertically polarised wave, at a mean power of 1."""
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "deck").write_text(self._deck(bearings), encoding="ascii")
            subprocess.run(["nec2c", "-i", "deck", "-o", "report"], cwd=folder, check=True)
            parts = np.array(_CURRENT.findall(Path(folder, "report").read_text(encoding="ascii")), float)
        currents = (parts @ [1, 1j]).reshape(len(bearings), -1).T
        loads = currents[_SEGMENTS // 2 :: _SEGMENTS][: len(self.positions)]
        return loads / np.sqrt(np.mean(abs(loads) ** 2))

    def _deck(self, bearings: NDArray[np.float64]) -> str:
        wires = [(_SEGMENTS, x, y, self.length / 2, self.radius) for x, y in self.positions]
        if self.mast:
            wires.append((_MAST_SEGMENTS, *self.mast, _MAST_LENGTH / 2, _MAST_RADIUS))
        feed = _SEGMENTS // 2 + 1
        cards = [
            "CM Receiving dipoles",
            "CE",
            *(
                f"GW {tag} {segments} {x:.5f} {y:.5f} {-top:.5f} {x:.5f} {y:.5f} {top:.5f} {radius:.5f}"
                for tag, (segments, x, y, top, radius) in enumerate(wires, 1)
            ),
            "GE 0",
            *(f"LD 4 {tag + 1} {feed} {feed} {_LOAD_OHMS} 0" for tag in range(len(self.positions))),
            f"FR 0 1 0 0 {_MEGAHERTZ} 0",
            *(f"EX 1 1 1 0 90 {90 - bearing:.5f} 0\nXQ" for bearing in bearings),  # its azimuth runs from x towards y
            "EN",
        ]
        return "\n".join(cards) + "\n"
