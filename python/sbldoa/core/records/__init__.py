# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""The record that every block and command reports, and the rule for "the same frequency"."""
