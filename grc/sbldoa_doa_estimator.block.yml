id: sbldoa_doa_estimator
label: DoA Estimator
category: '[SBL DoA]'
flags: [python]

parameters:
-   id: array
    label: Array
    dtype: raw
    default: sbldoa.Array.linear(4)
-   id: interleaved
    label: Input
    dtype: bool
    options: ['False', 'True']
    option_labels: [Separate streams, Vectors]
    default: 'False'
    hide: part
-   id: snapshots
    label: Frame Length
    dtype: int
    default: '1024'
-   id: sources
    label: Sources (0 = auto)
    dtype: int
    default: '0'
-   id: stream
    label: Stream Output
    dtype: bool
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    default: 'False'
    hide: part
-   id: method
    label: Method
    dtype: enum
    options: [gridless, grid]
    option_labels: [Gridless, Grid]
    option_attributes:
        hide_grid: [all, part]
    default: gridless
-   id: max_delay
    label: Max Delay (s)
    dtype: real
    default: '0'
    hide: ${ 'none' if max_delay else 'part' }
-   id: calibration
    label: Calibration File
    dtype: file_open
    default: ''
    hide: ${ 'none' if calibration else 'part' }
-   id: grid_step
    label: Grid Step (deg)
    dtype: real
    default: '1.0'
    hide: ${ method.hide_grid }
-   id: tolerance
    label: Tolerance
    dtype: real
    default: 1e-4
    hide: ${ method.hide_grid }
-   id: max_iterations
    label: Iteration Limit
    dtype: int
    default: '1500'
    hide: ${ method.hide_grid }
-   id: estimates_per_second
    label: Estimates a Second
    category: Stream
    dtype: real
    default: '0'
    hide: ${ 'none' if estimates_per_second else 'part' }
-   id: samp_rate
    label: Sample Rate (Hz)
    category: Stream
    dtype: real
    default: '0'
    hide: ${ 'part' if estimates_per_second else 'all' }
-   id: burst_start
    label: Burst Start Tag
    category: Stream
    dtype: string
    default: ''
    hide: ${ 'none' if burst_start else 'part' }
-   id: burst_end
    label: Burst End Tag
    category: Stream
    dtype: string
    default: ''
    hide: ${ 'none' if burst_end else 'part' }
-   id: station
    label: Station Name
    category: Stream
    dtype: string
    default: ''
    hide: ${ 'none' if station else 'part' }
-   id: keep_dc
    label: Keep DC
    category: Stream
    dtype: bool
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    default: 'False'
    hide: ${ 'none' if keep_dc else 'part' }

inputs:
-   domain: stream
    dtype: complex
    vlen: ${ array.elements if interleaved else 1 }
    multiplicity: ${ 1 if interleaved else array.elements }
-   domain: message
    id: command
    optional: true

outputs:
-   domain: stream
    dtype: float
    vlen: ${ max(sources, 1) }
    hide: ${ not stream }
-   domain: message
    id: angles
    optional: true
-   domain: message
    id: bearing
    optional: true

asserts:
- ${ 1 <= snapshots <= 4194304 }
- ${ 0 <= sources <= array.max_sources }
- ${ method != 'grid' or 0 < sources < array.inner.elements }
- ${ sources > 0 or not stream }
- ${ max_delay >= 0 }
- ${ estimates_per_second >= 0 }
- ${ samp_rate >= 0 }
- ${ bool(burst_start) == bool(burst_end) }
- ${ not (burst_start and estimates_per_second) }
- ${ grid_step > 0 }
- ${ tolerance > 0 }
- ${ max_iterations > 0 }

templates:
    imports: from gnuradio import sbldoa
    make: |-
        sbldoa.doa_estimator(
            ${array},
            ${snapshots},
            sources=${sources} or None,
            method='${method}',
            interleaved=${interleaved},
            stream=${stream},
            max_delay=${max_delay} or None,
            calibration=${calibration},
            estimates_per_second=${estimates_per_second} or None,
            samp_rate=${samp_rate} or None,
            burst_tags=(${burst_start}, ${burst_end}) if ${burst_start} else None,
            station=${station},
            keep_dc=${keep_dc},
        % if method == 'grid':
            grid_step=${grid_step},
            tolerance=${tolerance},
            max_iterations=${max_iterations},
        % endif
        )
    callbacks:
    - try_set('array', ${array})
    - try_set('snapshots', ${snapshots})
    - try_set('sources', ${sources} or None)
    - try_set('calibration', ${calibration})
    - try_set('estimates_per_second', ${estimates_per_second} or None)
    - try_set('samp_rate', ${samp_rate} or None)
    - try_set('keep_dc', ${keep_dc})

documentation: |-
    Finds the bearings of emitters from an antenna array. It resists impulses, learns mutual coupling and exploits real-valued signals by itself.

    Inputs
    One complex stream for each element, as a USRP Source gives. Tags are read from the first. Or, by the Input setting, one vector for each sample time, as an interleaved file gives.

    Outputs
    angles: one PDU for each frame, also when no emitter is found. Its vector holds the bearings in degrees, clockwise from straight ahead, strongest first. Its dictionary holds angle_std, power_db, reflections, the channels' health, offset and, if the stream has a USRP's tags, rx_time and frequency.
    out, with Stream Output: one vector of floats for each frame. It holds the same bearings, or NaN if the frame has none.
    bearing: the strongest emitter, at most 5 times a second, for the QT GUI Compass or Az-El Plot.

    Commands
    A dictionary or a (key . value) pair changes array, snapshots, sources, calibration, estimates_per_second, samp_rate or keep_dc. Connect the Calibrator's calibration port here if its streams do not pass through it.

    Parameters
    Array: the ID of an Antenna Array block, or an sbldoa.Array. Lengths in metres follow rx_freq tags.
    Frame Length: samples for each estimate. No frame spans an overflow or a retune.
    Sources: 0 finds the number of emitters. K reports the K strongest paths, reflections included.
    Stream Output: needs Sources above 0, which is the vector's length and can then no longer change.
    Method: Gridless is the faster and more accurate. Grid is Algorithm 1 of Jian et al. and needs Sources.
    Grid Step, Tolerance, Iteration Limit: for the Grid method. It tries bearings this far apart, and stops when its spectrum changes by less than Tolerance, or at the limit.
    Max Delay: set it for a live radio, to 0.2 for example. Frames that would be later are skipped, and counted in the PDUs. 0 never skips, which is right for a file.
    Calibration File: gains, phases and delays to take out of the channels first.
    Estimates a Second: spaces the frames out in the stream's own time. 0 estimates every frame. It needs rx_rate tags, or a Sample Rate above 0.
    Burst Start Tag, Burst End Tag: the keys on a packet's first and last samples. Each packet then gives one PDU, from at most Frame Length samples. For the stock Burst Tagger, put its key in both.
    Station Name: carried by every PDU, so that a collector can tell stations apart.
    Keep DC: treat a constant on the channels as a signal, not as the receiver's offset.

file_format: 1
