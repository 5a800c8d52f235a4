# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Where a station is, and where its bearings put an emitter."""
