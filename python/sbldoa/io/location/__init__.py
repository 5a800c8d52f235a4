# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Positions in, and places out: GPS tracks, gpsd, tables of bearings, GeoJSON and the map page."""
