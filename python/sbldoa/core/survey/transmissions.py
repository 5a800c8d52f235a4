# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Follows transmissions through time: each detection continues the one that it fits best, or begins another.

Spectrum, timing and response each give evidence against a continuation. A response that has been wandering gives
little, so a signal keeps its id while a car passes a corner. One that was steady gives much, so talkers in turn differ.
"""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Sequence

import numpy as np

from . import priors
from .detections import Detection, by_bins
from .layout import Layout


class Transmission:
    def __init__(self, detection: Detection, zone: int) -> None:
        self.zone = zone
        self.whole = detection
        self.latest = detection
        """What was seen of it last, by which it is followed."""
        self.fresh: Detection | None = detection
        """What has not been reported."""
        self.signal_id: int | None = None
        self.is_doubtful = _could_be_scatter(detection)
        """Until it has been seen clearly once, it is followed but not reported."""
        self.unseen = 0.0
        """How many samples have been skipped, or have hidden it, since it was last seen."""

    def add(self, detection: Detection) -> None:
        self.whole, self.unseen = self.whole + detection, 0
        self.is_doubtful &= _could_be_scatter(detection)
        self.latest = max(self.latest, detection, key=lambda each: each.stop)
        self.fresh = detection if self.fresh is None else self.fresh + detection

    def evidence_against(self, detection: Detection) -> float:
        """In nats, that `detection` continues it."""
        whole, latest = self.whole, self.latest
        overlap = max(_overlap(each, detection) for each in {latest, whole})
        gap = max(whole.start - detection.stop, detection.start - whole.stop - self.unseen, 0)
        distance = latest.distance(detection.response, detection.error)
        return (
            -priors.NEW_SIGNAL * math.log(max(overlap, math.ulp(0))) / math.log(1 / priors.LEAST_OVERLAP)
            + priors.NEW_SIGNAL * gap / (priors.CLEAR * whole.patience)
            + 2 * math.log1p(distance / (priors.STEADY + latest.wander + detection.wander))
        )


class Transmissions:
    """Those that are on the air."""

    def __init__(self, layout: Layout) -> None:
        self.current: list[Transmission] = []
        self._layout = layout

    def pause(self, count: int, but: slice | None = None) -> None:
        """The next `count` samples go unseen, `but` for some bins, so they are no silence."""
        for known in self.current:
            if but is None or not known.whole.lies_in(but):
                known.unseen += count

    def add(self, detections: Sequence[Detection], zone: int) -> None:
        """Take in one stretch of one `zone`. The surest continuations are settled first."""
        waiting = dict.fromkeys(sorted(detections, key=lambda each: -each.start))
        lie_in = by_bins(list(waiting))
        taken: dict[Transmission, list[Detection]] = {}
        pairs: list[tuple[float, int, Transmission, Detection, Detection]] = []
        order = itertools.count()

        def offer(known: Transmission) -> None:
            for each in [each for each in lie_in(known.whole.bins.start, known.whole.bins.stop) if each in waiting]:
                busy = any(_at_once(each, other) for other in taken.get(known, ()))
                if not busy and (evidence := known.evidence_against(each)) < priors.NEW_SIGNAL:
                    heapq.heappush(pairs, (evidence, next(order), known, known.whole, each))

        for known in self.current:
            if known.zone == zone:
                offer(known)
        while waiting:
            if pairs:
                *_, known, as_offered, detection = heapq.heappop(pairs)
                if known.whole is not as_offered or detection not in waiting:
                    continue
                del waiting[detection]
                known.add(detection)
            else:
                known = Transmission(detection := waiting.popitem()[0], zone)
                self.current.append(known)
            taken.setdefault(known, []).append(detection)
            offer(known)
        for known in self.current:
            if known.zone == zone and known.unseen < priors.LONGEST_FADE * self._layout.sample_rate:
                since, near = known.whole.stop + known.unseen, lie_in(known.latest.bins.start, known.latest.bins.stop)
                covers = (each for each in near if each.stop > since and each not in taken.get(known, ()))
                known.unseen += max(
                    (each.stop - max(each.start, since) for each in covers if each.hides(known.latest)), default=0
                )

    def take_ended(self, now: float) -> list[Transmission]:
        """Remove and return those that no detection from sample `now` on could continue."""
        ended = [known for known in self.current if known.whole.stop + known.unseen + self._wait(known.whole) < now]
        self.current = [known for known in self.current if known not in ended]
        return ended

    def _wait(self, whole: Detection) -> float:
        """A signal that takes most of a stretch to see may next turn up in the slow search."""
        wait, stretch = priors.CLEAR * whole.patience, self._layout.stretch
        return wait + (priors.SLOW_PERIOD * stretch if wait > stretch else 0)


def _could_be_scatter(detection: Detection) -> bool:
    """Fading emitters leave more than the solver can assign, which can pass for a lesser one in their patch.

    That is weaker than what is still left over, or is a third with a vaguer bearing than noise explains.
    """
    if not detection.index:
        return False
    vague = detection.bearing[1] > max(2 * priors.HEAVY_SCATTER, math.degrees(math.sqrt(detection.error)))
    return detection.wander > 1 / 2 or (detection.index > 1 and vague)


def _overlap(one: Detection, other: Detection) -> float:
    """Bhattacharyya's coefficient of their spectra: 1 if they have one shape, and 0 if they do not meet.

    A bin of exactly 0 was hidden by another signal, and counts for neither.
    """
    low, high = max(one.bins.start, other.bins.start), min(one.bins.stop, other.bins.stop)
    if low >= high:
        return 0.0
    first, second = (each.energies[low - each.bins.start : high - each.bins.start] for each in (one, other))
    totals = abs(one.energy - first.dot(second == 0)) * abs(other.energy - second.dot(first == 0))
    shared = np.sqrt(np.maximum(first, 0)).dot(np.sqrt(np.maximum(second, 0)))
    return min(float(shared) / math.sqrt(totals + math.ulp(0)), 1.0)


def _at_once(one: Detection, other: Detection) -> bool:
    shared = min(one.stop, other.stop) - max(one.start, other.start) - one.hidden - other.hidden
    return 2 * shared > min(one.duration, other.duration)
