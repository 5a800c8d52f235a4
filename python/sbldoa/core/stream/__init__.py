# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""An array's stream, from a radio or a recording: its gaps and retunes, its frames, and a survey along it."""
