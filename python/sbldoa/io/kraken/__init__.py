# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""KrakenSDR: the frames of its Heimdall firmware, in files and over TCP, and what its map programs read."""
