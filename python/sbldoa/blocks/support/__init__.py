# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the blocks are built from: failure handling, buffers, tags and commands."""

from functools import partial

from ... import _submodule

__getattr__ = partial(_submodule, __name__)
