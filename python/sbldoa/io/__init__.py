# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Recordings and calibration files."""

from functools import partial

from .. import _submodule

__getattr__ = partial(_submodule, __name__)
