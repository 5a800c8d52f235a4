# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Bearings from frames: the entry points, their results, and the paper's grid solver."""
