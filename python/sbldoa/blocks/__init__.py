# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Thin GNU Radio blocks around the numerics, one to a file. `messages` reads and makes their PDUs."""

from functools import partial

from .. import _submodule

__getattr__ = partial(_submodule, __name__)
