# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
id: sbldoa_bearing_display
label: QT GUI Bearing Display
category: '[SBL DoA]'
flags: [python]

parameters:
-   id: array
    label: Array
    dtype: raw
    default: None
-   id: title
    label: Title
    dtype: string
    default: ''
    hide: ${ 'none' if title else 'part' }
-   id: span
    label: Time Span (s)
    dtype: real
    default: '20'
-   id: north_up
    label: North Up
    dtype: bool
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
-   id: reference_label
    label: Reference Label
    dtype: string
    default: Reference
    hide: part
-   id: gui_hint
    label: GUI Hint
    dtype: gui_hint
    hide: part

inputs:
-   domain: message
    id: angles
-   domain: message
    id: reference
    optional: true

asserts:
- ${ span > 0 }

templates:
    imports: from gnuradio import sbldoa
    make: |-
        <% win = 'self._%s_win' % id %>\
        sbldoa.bearing_display(
            ${array}, span=${span}, title=${title}, reference_label=${reference_label}, north_up=${north_up})
        ${win} = self.${id}.qwidget()
        ${gui_hint() % win}
    callbacks:
    - try_set('array', ${array})
    - set_north_up(${north_up})

documentation: |-
    Shows bearings on a polar view and on a waterfall against time, with a status line for channel health, array error, outliers and skipped frames. It redraws 20 times a second, whatever the frame rate.

    Inputs
      angles: the PDUs of an estimator block or of a Bearing Tracker. Tracks get their own colours and numbers.
      reference: a second set of bearings to compare with, drawn in red.

    Parameters
      Array: an Array variable, drawn with its usable sector. None shows a plain circle.
      Time Span: how far back the waterfall reaches.
      North Up: draws compass bearings, where the PDUs have a heading. A double click on the display changes it.
      Reference Label: the legend's name for the reference input.

file_format: 1
