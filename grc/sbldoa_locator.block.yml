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
-   id: names
    label: Named Frequencies
    dtype: file_open
    default: ''
    hide: ${ 'none' if names else 'part' }

inputs:
-   domain: message
    id: angles
-   domain: message
    id: command
    optional: true

outputs:
-   domain: message
    id: fixes
    optional: true

asserts:
- ${ station_error > 0 }
- ${ max_age >= 0 }

templates:
    imports: from gnuradio import sbldoa
    make: |-
        sbldoa.locator(
            station_error=${station_error}, max_age=(${max_age}) or None, path=${path} or None, names=${names} or None)

documentation: |-
    Keeps a map of where each emitter may be, from the bearings and levels of one moving station or several fixed ones. Its peak is the fix. It works in towns and in the open with nothing to set. Fixed stations also follow an emitter that moves, and tell talkers apart.

    Inputs
      angles: PDUs that have passed a Station block. Connect all stations here.
      command: the key forget, with a frequency in Hz or 0 for all, starts afresh.

    Outputs
      fixes: when they change, at most once a second: a dictionary of the vectors latitude, longitude, major_m, minor_m, major_bearing (the 95% ellipse), bearings, frequency, first_heard, last_heard, speed and course. If there is no fix, reason says why. geojson has the maps, and the way to go.

    Parameters
      Station Error: the standard error that a station's surroundings and heading add to each bearing.
      Forget After: how long a bearing counts, by the records' times. With 0, for ever.
      GeoJSON File: always holds the latest fixes and maps. If it exists, the next free numbered name is taken.
      Named Frequencies: a text file with lines like "150.012 Bear 7", which labels the fixes.

file_format: 1
