# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Draws a survey: a waterfall coloured by bearing, under frequency against bearing. Its memory does not grow."""

import math
from pathlib import Path

import numpy as np

from ...core.array.geometry import wrap_degrees
from ...core.survey.picture import BACKDROP, coloured, hues
from ...core.survey.signals import Picture, Signal
from ...io.plots import BEARING_LABEL, literal, plt
from ..support.console import printable
from ..support.figure_file import FigureFile
from .surveyed_recording import SurveyedRecording

_ROWS, _COLUMNS = 480, 1000


class SurveyPlot:
    """`finish` saves the picture to `path` or, if that is None, shows it in a window."""

    def __init__(self, path: Path | None, overwrite: bool, source: SurveyedRecording) -> None:
        self._file, self._source = FigureFile(path, overwrite), source
        tunings = [segment.frequency or 0.0 for segment in source.segments]
        starts = [source.begins(segment) for segment in source.segments]
        stops = [
            start + segment.snapshots / source.rate for start, segment in zip(starts, source.segments, strict=True)
        ]
        self._band = min(tunings) - source.rate / 2, max(tunings) + source.rate / 2
        self._time = min(starts), max(stops)
        self._pixels = np.full((_ROWS, _COLUMNS, 3), BACKDROP, np.uint8)
        self._marks: dict[tuple[int, int], Signal] = {}

    def add_picture(self, picture: Picture) -> None:
        rows = _cells(picture.start, picture.start + picture.duration, self._time, _ROWS)
        part = self._pixels[rows, _cells(picture.low, picture.high, self._band, _COLUMNS)]
        np.maximum(part, coloured(picture, self._source.array.sector, *part.shape[:2]), out=part)

    def add_signal(self, signal: Signal) -> None:
        if not math.isnan(signal.angle):
            column = _cells(signal.frequency, signal.frequency, self._band, _COLUMNS // 4).start
            self._marks[column, round(signal.angle)] = signal

    def finish(self) -> None:
        figure = plt.figure(figsize=(11, 8), dpi=110, constrained_layout=True)
        above, below = figure.subplots(2, sharex=True, gridspec_kw={"height_ratios": [2, 3]})
        (low, high), sector = np.array(self._band) / 1e6, self._source.array.sector
        marks = [(s.frequency / 1e6, s.bandwidth / 2e6, s.angle, s.snr_db) for s in self._marks.values()]
        centres, halves, angles, snr_db = np.reshape(marks, (-1, 4)).T
        angles = wrap_degrees(angles, sum(sector) / 2)
        colours = hues(angles, sector)
        above.hlines(angles, centres - halves, centres + halves, colors=colours, linewidth=2)
        above.scatter(centres, angles, 14 + 1.5 * snr_db.clip(0, 50), colours, zorder=3, clip_on=False)
        title = literal(printable(Path(self._source.recording.name).name))
        above.set(title=title, ylabel=BEARING_LABEL, ylim=sector, facecolor=BACKDROP / 255)
        above.yaxis.set_major_locator(plt.MultipleLocator(90 if sector[1] - sector[0] > 180 else 30))
        above.grid(alpha=0.2)
        key = above.inset_axes([1.005, 0, 0.015, 1])
        key.imshow(hues(np.linspace(*sector, 180), sector)[:, None], aspect="auto", origin="lower")
        key.set_axis_off()
        below.imshow(self._pixels, aspect="auto", extent=(low, high, *self._time[::-1]), interpolation="antialiased")
        name = "frequency" if self._source.segments[0].frequency else "offset from the centre"
        below.set(xlabel=f"{name} (MHz)", ylabel="time (s)", xlim=(low, high))
        below.ticklabel_format(useOffset=False)
        self._file.finish(figure)


def _cells(start: float, stop: float, whole: tuple[float, float], count: int) -> slice:
    """Which of `count` cells across `whole` a range covers: at least one."""
    first, last = (round((edge - whole[0]) / (whole[1] - whole[0]) * count) for edge in (start, stop))
    first = min(max(first, 0), count - 1)
    return slice(first, max(last, first + 1))
