# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""A receiver's channels: measuring them, undoing them, and judging their health."""
