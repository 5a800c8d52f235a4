# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The numerics: NumPy in, NumPy out, no scheduler."""

from functools import partial

from .. import _submodule

__getattr__ = partial(_submodule, __name__)
