# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Measures an array's response from captures of an emitter at known bearings."""
