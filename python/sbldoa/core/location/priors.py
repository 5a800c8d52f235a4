# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the locator assumes, and how much it remembers. bench/fixes.py measures the outcome."""

import math
from typing import NamedTuple

# Bearings
STATION_ERROR = 2.0  # degrees that a well set up station's surroundings and heading add to its bearings
VAGUE = 60.0  # degrees of standard error from which on a bearing says nothing
POSITION_ERROR = 3.0  # metres, of a consumer GPS receiver
SHARED_ROAD = 90.0  # metres along which bearings share their buildings, and so count as one observation
SHARED_PLACE = 20.0  # and within which those of another visit do
STEADY = 0.1  # the share of a fixed station's bearings that makes a direction an emitter's, and no stray
ROUTE = (5, 30)  # more places than these, close together or in all, are a drive even if no record says so
ALIKE = 4.0  # degrees within which a place's bearings bear each other out, and so outweigh its strays
COMMON_TURN = 2.5  # degrees by which all of a drive's bearings may be out together, as an array is mounted by eye
EXTRA_ERRORS = (0.0, 4.0, 16.0)  # degrees beyond the stated error: none; trees and scatter; hills, or a hand-held beam
BY_HAND = (2.5, 5.0)  # stated errors from an instrument's to a person's, where each place has only a few bearings
FACING_AWAY = 0.3  # the chance that a fixed line array has the emitter behind it. People point it at their area
UNSTATED_LINE = 0.5  # the chance that three or more arrays are lines, if none says so but all hear only ahead
AHEAD = 20  # places along a road that must all be ahead before it seems to have a line: drivers go towards the signal
WALKING = 0.5  # m/s; a station that follows a GPS receiver and reports less is standing


class Surroundings(NamedTuple):
    extra: int
    """Which of `EXTRA_ERRORS` its bearings have."""
    direct: float
    """The share that point at the emitter. The others point anywhere."""
    roofs: float
    """Its prior chance for fixed stations, whose places were chosen for their view."""
    by_hand: float
    """The same for bearings that were taken by hand. People understate their errors."""
    driving: float


SURROUNDINGS = (
    Surroundings(0, 0.998, 0.945, 0.45, 0.05),  # open country
    Surroundings(0, 0.6, 0.014, 0.02, 0.05),  # with some reflections, or a second emitter
    Surroundings(1, 0.995, 0.03, 0.22, 0.05),
    Surroundings(1, 0.6, 0.002, 0.005, 0.05),  # suburbs
    Surroundings(2, 0.98, 0.004, 0.3, 0.05),
    Surroundings(0, 0.15, 0.002, 0.002, 0.05),  # a channel that many share
    Surroundings(0, 0.0, 0.001, 0.001, 0.1),  # false alarms, or an emitter that only reflections bring
)
TOWN = Surroundings(2, 0.3, 0.002, 0.002, 0.6)
"""Half of its direct bearings have no extra error. Its `direct` holds only where levels are missing."""
IN_SIGHT, IN_SHADOW = 0.6, 0.05  # a town's `direct` at the best level for the range, and far below it
ALONG_STREET, STREET_SPREAD = 0.5, 15.0  # the share of a town's strays that the street guides, and within what degrees
BUILDING = 70.0  # metres from an antenna to the roof edges that are heard instead, where most bearings stray
TRUST = 0.3  # the weight of the evidence against a town: a reflection can mimic open country for several streets

# Levels
PATH_LOSS = (0.0, 2.5, 4.0)  # powers of range: levels that say nothing, as behind an AGC; open ground; streets
NEAR = 60.0  # metres within which a level stops rising, as the car passes under the roofs and the beam
LEAST_SHADOWING = 5.0  # dB by which levels leave any such law, through the ground and the antennas' patterns
GAIN_STEP = 4.0  # dB by which a noise floor that was steady must jump to show a change of gain

# Places
LEAST_AREA = 550.0  # metres from stations that are close together, within which all places are about equally likely
FAR, FAR_IN_TOWN = 3.0, 6.0  # powers of distance with which that chance then falls: buildings soon hide an emitter
LOOSEST = 2.5  # a fix's long half-axis, over its distance from the stations. A longer one is only a direction
PARALLAX = 0.5  # the same for one standard error by the bearings alone: they must converge by two
FIRST_DRIVING = 1.5  # the log of the odds for a fix from a car, which gathers false alarms on many frequencies
FEWEST_DRIVING = 5  # bearings that must agree on it, since three or four false alarms meet on 1 frequency in 60
FURTHER = 3.0  # the log of the odds for a second emitter on a frequency: three fixed stations must agree
FURTHER_DRIVING = 14.0  # that from a car, to which a building that is heard along two streets looks like one
REFLECTS = math.log(0.3)  # the odds that a place at which a few of a drive's bearings meet is a reflecting building
IN_VIEW = 1000.0  # metres of road by which those odds fall to 1 / e, since the building goes out of sight
LONGEST_IN_VIEW = 4000.0  # two places that are each heard for longer are two emitters
IN_TURNS = 0.9  # so are two, if the one that is heard for less long has under this share of the bearings there
TWO_AT_ONCE = (0.03, 0.08)  # unless so many bearings came second of two waveforms, which no building can cause
SLIGHT_TURN = 10.0  # degrees of a turned array that pass for an error of heading
MIRRORED = math.log(10)  # the odds that withhold a fix: 1 array in 30 is mirrored, so this one then is by 1 in 4
MISMOUNTED = math.log(300)  # those for a turned array, since the search tries many turns
SURELY_MISMOUNTED = 12.0  # and before it is named, since a far emitter and a few reflections reach 10 by chance

# Time
SLOT = 2.0  # seconds within which several stations are taken to hear the same transmission
REPEATABLE = 0.5  # the share of a station's standard error that changes from one slot to the next
NEWCOMER = 0.3  # the chance that a transmission is a new talker's
MOVER = math.log(0.03)  # the odds that a new talker moves
SETTLED = 7.0  # the log of the odds at which a track is known to move or stand. No more is kept, so that it can change
SPEED = 10.0  # m/s, rms along each axis, of an emitter that moves
MANOEUVRE = 1.0  # (m/s)² a second by which its velocity wanders: a car takes a corner every few minutes

# Memory and work
MERGE_METRES, MERGE_DEGREES = 25.0, 4.0  # bearings that are this alike are kept as their mean
COARSER = 3.0  # and this many times less alike, before any is dropped
MOST_BEARINGS = 144  # for each map. More gain little, and cost in proportion
MOST_FIXES = 16  # on each frequency
MOST_STATIONS = 64  # that are told apart
NEWS, ATTENTION = 32, 3.0  # a frequency's first bearings each have the emitter list listen for so many seconds
YOUNG = 1.05  # a map is so while its bearings grow by more than this factor between two updates
HEAD_START = 3  # updates that a settled map may wait for those that change, when there is no time for all
