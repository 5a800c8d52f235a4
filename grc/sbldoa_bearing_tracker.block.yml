# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
id: sbldoa_bearing_tracker
label: Bearing Tracker
category: '[SBL DoA]'
flags: [python]

parameters:
-   id: hold
    label: Hold (s)
    dtype: real
    default: '0'
    hide: ${ 'none' if hold else 'part' }
-   id: heading
    label: Heading (deg)
    dtype: raw
    default: None
    hide: ${ 'part' if heading is None else 'none' }
-   id: samp_rate
    label: Untagged Rate (Hz)
    dtype: real
    default: '0'
    hide: ${ 'none' if samp_rate else 'part' }
-   id: confirm
    label: Confirm (frames)
    dtype: int
    default: '4'
    hide: part
-   id: gate
    label: Gate (deg)
    dtype: real
    default: '3.0'
    hide: part

inputs:
-   domain: message
    id: angles
-   domain: message
    id: command
    optional: true

outputs:
-   domain: message
    id: tracks
    optional: true
-   domain: message
    id: bearing
    optional: true

asserts:
- ${ hold >= 0 }
- ${ samp_rate >= 0 }
- ${ confirm >= 1 }
- ${ gate > 0 }

templates:
    imports: from gnuradio import sbldoa
    make: |-
        sbldoa.bearing_tracker(
            hold=(${hold}) or None, confirm=${confirm}, gate=${gate}, heading=${heading},
            samp_rate=(${samp_rate}) or None)
    callbacks:
    - try_set('heading', ${heading})

documentation: |-
    Turns each frame's bearings into emitters with stable ids. It weights bearings by their standard error, wraps at 180 degrees, ignores false alarms, and keeps an id through fades, pauses and crossings. Emitters are told apart by frequency too.

    Inputs
      angles: the PDUs of an estimator or a survey. Their own heading, from a Station block, comes before the one below.
      command: {"heading": degrees}, or the pair (heading . degrees) that the stock Qt widgets send.

    Outputs
      tracks: one PDU for each frame, with the tracks in place of its bearings, oldest first. Further keys: track_id, rate (degrees a second), unseen (seconds; above 0 the bearing is a prediction) and, with a heading, compass and heading.
      bearing: the strongest track, for the QT GUI Compass. With a heading it is a compass bearing.

    Parameters
      Hold: how long a track outlives its signal. With 0, that follows the emitter's own pauses.
      Heading: where the array's straight ahead points, east of north. None for no compass bearings.
      Untagged Rate: the sample rate at the estimator, for streams without rx_time tags. With 0, each such frame counts as 10 ms.
      Confirm: how many frames start a track, in close succession or as pulses from one direction.
      Gate: how far a bearing may lie from its track, beyond three standard errors.

file_format: 1
