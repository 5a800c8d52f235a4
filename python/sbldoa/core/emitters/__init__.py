# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Groups a survey's signals into emitters.

One sender's transmissions on one frequency are an *emission*, and they stay together. Emissions are linked into an
emitter, and parted again, as evidence comes in. Evidence is the natural logarithm of a likelihood ratio throughout.
"""
