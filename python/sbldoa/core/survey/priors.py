# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the survey assumes of the world, each with its reason. Evidence is in nats: 7 stands for odds of 1100 to 1."""

# ---- Chance

FALSE_ALARM = 1e-13
"""That noise passes for a signal in one test. A second of samples has about ten million, so that is weeks apart."""
WORTH_A_LOOK = 2e-6
"""That noise passes the cheap test which comes before a dear one."""
SIGMAS = 4.0
"""Standard deviations within which a statistic is put down to chance."""
DETECTABLE = 100.0
"""The squared standard deviations that a signal needs to pass `FALSE_ALARM`, in the sum over its tiles."""
NEW_SIGNAL = 9.0
"""The evidence that it takes to call something a signal of its own, and not part of one beside it or before it."""
PRECISION = 1e-6
"""That of single-precision sums: nothing further below a signal can be told from their rounding."""

# ---- Spectra

CLEAR = 3.0
"""Standard deviations. A step this far above noise is followed like any stronger one, so a signal keeps its skirts."""
VALLEY = 0.1
"""Spectrum is clear if it has under this share of the power on both sides. One modulation's own dips are shallower."""
LEAST_OVERLAP = 0.2
"""Of two spectra of one transmission, by Bhattacharyya's measure: as when one is 25 times as wide as the other."""
SIDELOBE_ODDS = 2.0
"""The evidence for a sidelobe, in what has a strong signal's response and lies where its sidelobes could."""
TOGETHER = 5.5
"""The evidence for one transmitter if two signals start, or stop, at the same moment: others do so once in 250."""
KEYING = 0.2
"""The least correlation between the envelopes of two parts of one keyed signal, such as FSK's two tones."""
TONE = 0.02
"""Seconds. Wildlife tags' pulses are about this long, and in a fast car a longer tone would not add up."""
LINE = 0.5
"""A signal that is narrower than a bin correlates more than this from one spectrum to the next."""
NARROWEST = 0.25
"""Bins. Noise and fading blur a pure tone's width by nearly this much, so none is said to be narrower."""
TONE_CANDIDATES = 0.02
"""The share of the free band that is searched for such tones. Nearly all that can be found stand out this much."""

# ---- Responses. Their distance is the share of one's power that lies outside the other.

STEADY = 3e-4
"""The distance by which a response wanders while nothing seems to move: about half a degree."""
SAME_LOBE = 0.1
"""Responses within this distance come from about one direction: an eighth of a beamwidth either way."""
JUMP = 5.0
"""A response that changes by this many times its usual step has jumped, and belongs to another emitter."""
HEAVY_SCATTER = 3.0
"""Degrees of error from which a long average beats the stretches' own bearings, though reflections pull it."""
LEAK = 0.01
"""The share of one emitter's power that may show in another's beam, on an array that is a little off its model."""
FASTEST = 40.0
"""Metres a second. It sets the Doppler spread, and so how long one emitter keeps one response."""
CARRIER_SHARE = 0.33
"""The least share of its power that a signal with a carrier has in it. On-off keying has half, and AM more."""
USUAL_FREQUENCY = 434e6
"""Hz, for the Doppler spread where the tuner's is not known."""
FADE = 0.05
"""Seconds for which a signal that is all scatter may drop out without warning, at walking pace."""
LONGEST_FADE = 1.0
"""Seconds for which a signal that has faded away, or lies under another, may return as the same transmission."""

# ---- The receiver's artefacts

SPIKE = 20.0
"""Times the mean power. Gaussian noise passes it once in five hundred million samples."""
SHORTEST_BURST = 8, 25e-6
"""Samples and seconds. Anything shorter than either is an impulse, spread a little by the receiver's filter."""
ABOVE_IMPULSES = 10.0
"""When no spectrum is free of impulses, a bin is kept if it is this many times stronger than they are."""
IMAGE_RATIO = 8.0
"""A mirror bin with less than this many times a bin's power leaves no IQ image in it to speak of."""
WORST_IMAGE = 10 ** (-22 / 10)
"""No usable receiver has stronger images. A stronger copy is a second carrier, at just the opposite offset."""
IMAGE_MEMORY = 0.9
"""The share of what is known of the images that is kept from one batch of spectra to the next."""
CARRIER_BY_CHANCE = 0.01
"""A bound on how often DC offsets of one size look like a plane wave. It is about six times the true chance."""
HIGHEST_HARMONIC = 21
"""Clipping's harmonics fall at least as 1 / order², and spread as the order, so higher ones sink into the noise."""

# ---- Work

MOST_SIGNALS = 256
"""In one stretch."""
MOST_PAIRS = 28
"""Of elements whose coherence is searched: all those of eight. More would cost more than they find."""
MOST_CELLS = 2048
"""Enough to count the waveforms in a patch, or to compare two envelopes."""
REMEMBERED = 64
"""How many impulses are kept to find sparks among, and how many bearings to give a transmission's."""
NEIGHBOURING_BINS = 8
"""Searched on either side of a chosen channel, beyond twice its width, to know its neighbours' sidelobes."""
SLOW_PERIOD, SLOW_ROWS = 4, 32
"""Signals too faint for one stretch are sought after every so many stretches, in the sum of so many."""
