# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
id: sbldoa_station
label: Station
category: '[SBL DoA]'
flags: [python]

parameters:
-   id: station
    label: Name
    dtype: string
    default: ''
    hide: ${ 'none' if station else 'part' }
-   id: source
    label: Position From
    dtype: enum
    default: fixed
    options: [fixed, gpsd, track]
    option_labels: [Fixed, gpsd, GPX or NMEA file]
-   id: position
    label: Lat, Lon
    dtype: string
    default: ''
    hide: ${ 'none' if source == 'fixed' else 'all' }
-   id: gpsd
    label: gpsd Address
    dtype: string
    default: 127.0.0.1:2947
    hide: ${ 'none' if source == 'gpsd' else 'all' }
-   id: track
    label: Track
    dtype: file_open
    default: ''
    hide: ${ 'none' if source == 'track' else 'all' }
-   id: heading
    label: Fixed Heading (deg)
    dtype: raw
    default: None
    hide: ${ 'part' if heading is None and source != 'fixed' else 'none' }
-   id: mounting
    label: Mounting (deg)
    dtype: real
    default: '0'
    hide: ${ 'all' if source == 'fixed' else 'none' if mounting else 'part' }

inputs:
-   domain: message
    id: angles
-   domain: message
    id: command
    optional: true

outputs:
-   domain: message
    id: angles
    optional: true

asserts:
- ${ source != 'track' or track != '' }

templates:
    imports: from gnuradio import sbldoa
    make: |-
        sbldoa.station(
            ${station}, heading=${heading},
        % if source == 'fixed':
            position=${position} or None)
        % elif source == 'gpsd':
            gpsd=${gpsd}, mounting=${mounting})
        % else:
            track=${track}, mounting=${mounting})
        % endif
    callbacks:
    - try_set('heading', ${heading})
    - try_set('position', ${position if source == 'fixed' else None} or None)

documentation: |-
    Gives each bearing the position and heading that the station had at that moment. Put it straight after the estimator or the survey, before a tracker, log or locator.

    Inputs
      angles: bearing PDUs.
      command: {"heading": degrees} and {"position": (latitude, longitude)}.

    Outputs
      angles: the same PDUs with latitude, longitude, heading, heading_std, speed and compass, as far as they are known.

    Parameters
      Name: goes into each PDU as its station.
      Position From: with gpsd, each PDU waits for the next report, about a second. A file is looked up by the PDUs' rx_time.
      Lat, Lon: such as 52.205, 0.119 or 52°12.3'N 0°7.1'E.
      Fixed Heading: where the array faces, east of true north. None takes a compass's heading, or else the course while moving.
      Mounting: how far the array is turned clockwise from the vehicle's straight ahead.

file_format: 1
