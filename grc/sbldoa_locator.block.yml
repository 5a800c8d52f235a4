# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
id: sbldoa_locator
label: Locator
category: '[SBL DoA]'
flags: [python]

parameters:
-   id: station_error
    label: Station Error (deg)
    dtype: real
    default: '2.0'
-   id: max_age
    label: Forget After (s)
    dtype: real
    default: '0'
    hide: ${ 'none' if max_age else 'part' }
-   id: path
    label: GeoJSON File
    dtype: file_save
    default: ''
    hide: ${ 'none' if path else 'part' }

inputs:
-   domain: message
    id: angles

outputs:
-   domain: message
    id: fixes
    optional: true

asserts:
- ${ station_error > 0 }
- ${ max_age >= 0 }

templates:
    imports: from gnuradio import sbldoa
    make: sbldoa.locator(station_error=${station_error}, max_age=(${max_age}) or None, path=${path} or None)

documentation: |-
    Finds emitters' places from the bearings of one moving station or several fixed ones. Emitters are kept apart by frequency and by place. Wild bearings and reflections do not pull a fix.

    Inputs
      angles: PDUs that have passed a Station block. Connect all stations here.

    Outputs
      fixes: when they change, at most once a second: a dictionary of the vectors latitude, longitude, major_m, minor_m, major_bearing (the 95% ellipse), bearings and frequency. If there is no fix, reason says why.

    Parameters
      Station Error: the standard error that a station's surroundings and heading add to each bearing.
      Forget After: how long a bearing counts, for emitters that move. With 0, for ever.
      GeoJSON File: always holds the latest fixes. If it exists, the next free numbered name is taken.

file_format: 1
