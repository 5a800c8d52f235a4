# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the emitter list assumes, and how much it remembers."""

import math

CONVINCING = math.log(1000)
"""The evidence for a period or a link. A wrong link hides an emitter, so chance may fake one only once in 1000."""

# Bearings
BEARING_FLOOR = 2.0  # degrees by which one emitter's bearings differ beyond their errors, as between frequencies
OUTLIERS = 0.01  # the share of a still station's bearings that point anywhere
DRIFT = 3.0  # degrees a second by which a compass bearing moves: 15 m/s past an emitter 300 m away
TURNING = 15.0  # the same for a bearing without a heading: a corner in six seconds
JUMP = 3.0  # standard errors between two bearings
JUMPS = 0.05  # a second, in a car, until lasting signals show the rate: a new street in view every 300 m
RESTLESS = 0.02  # a second, from which on a bearing tells no senders apart. One jump in the first 30 s is enough
HANDOVERS = 1  # jumps that prove nothing unless the station is known to move, as one talker may cut in on another
JUMP_MEMORY = 60.0  # seconds of signal over which the rate is learnt
WALKING = 0.5  # m/s; GPS reports less than this at a standstill
SHARED_MAST = 0.05  # the chance that two unrelated emitters share a bearing. No bearings, however exact, say more

# Bandwidths and durations
SHAPE_SPREAD = 0.5  # of the logarithm of one emitter's, which change with its level and its speech
ODD_SHAPE = 0.02  # the share that are quite different, as when a voice falls silent and leaves its carrier
SAME_SYSTEM = 0.5  # the chance that another emitter has the same ones anyway
RETURNING = math.log(2)  # the odds that a signal on a known frequency is a known emitter's, before it is looked at

# Times
EDGE = 0.003  # seconds by which a survey misplaces a start. Of a short burst it is a third at most
LAG = 0.5  # seconds by which the news of a lasting signal may be behind: two stretches
JITTERS = (0.0, 0.003, 0.01, 0.03, 0.06)  # shares of a period, from a crystal's to a deliberately dithered sensor's
OFF_BEAT = 0.05  # the share of a clock's gaps that fit nothing, as after a pause or a pulse that was split
MOST_BEATS = 32  # in a gap that still says something about the clock
UNPARTNERED = 0.3  # the share of a source's transmissions on which one of its other frequencies goes unheard
OVERDUE = 3  # periods after which a beacon counts as gone, since it may miss a pulse or two
TAG_DUTY = 0.25  # a tag is silent for most of its period, whereas stations that share a channel fill their slots
STEADY_DUTY = 0.9  # fades and overflows may take the rest

# Frequencies
RASTERS = (5e3, 6.25e3, 25e3 / 3, 9e3)  # Hz: channel plans put unrelated emitters at multiples of these
NEXT_CHANNEL = 0.5  # the chance that a mast's channel has its neighbour in use too

# Memory
MOST_EMISSIONS = 1024
KEPT = 16  # transmissions of each
POOLED = 48  # transmissions in which a common clock is sought: two rounds of twenty tags
TENURE = 60.0  # seconds by which each kept transmission puts off being forgotten, so that clutter goes first
RECHECK = 1.25  # a lasting transmission's links are weighed again when it has grown by this factor
RECHECK_EVERY = 4  # and a well known emission's at every so many transmissions, since each adds little to those kept
