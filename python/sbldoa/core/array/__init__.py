# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""An antenna array: its geometry, its coupling and its measured response."""
