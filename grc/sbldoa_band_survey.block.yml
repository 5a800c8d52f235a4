id: sbldoa_band_survey
label: Band Survey
category: '[SBL DoA]'
flags: [python]

parameters:
-   id: array
    label: Array
    dtype: raw
    default: sbldoa.Array.linear(4)
-   id: samp_rate
    label: Sample Rate (Hz)
    dtype: real
    default: '0'
    hide: ${ 'none' if samp_rate else 'part' }
-   id: frequency
    label: Centre (Hz)
    dtype: real
    default: '0'
    hide: ${ 'none' if frequency else 'part' }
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
-   id: station
    label: Station Name
    dtype: string
    default: ''
    hide: ${ 'none' if station else 'part' }
-   id: keep_dc
    label: Keep DC
    dtype: bool
    default: 'False'
    hide: part
-   id: watch
    label: Watch (Hz)
    category: Scope
    dtype: raw
    default: '[]'
    hide: ${ 'none' if watch else 'part' }
-   id: ignore
    label: Ignore (Hz)
    category: Scope
    dtype: raw
    default: '[]'
    hide: ${ 'none' if ignore else 'part' }
-   id: channels
    label: Channels (Hz)
    category: Scope
    dtype: raw
    default: '[]'
    hide: ${ 'none' if channels else 'part' }
-   id: min_snr_db
    label: Least SNR (dB)
    category: Scope
    dtype: raw
    default: None
    hide: ${ 'part' if min_snr_db is None else 'none' }
-   id: resolution
    label: Resolution (Hz)
    category: Scope
    dtype: real
    default: '0'
    hide: ${ 'none' if resolution else 'part' }

inputs:
-   domain: stream
    dtype: complex
    multiplicity: ${ array.elements }
-   domain: message
    id: command
    optional: true

outputs:
-   domain: message
    id: angles
    optional: true
-   domain: message
    id: waterfall
    optional: true

asserts:
- ${ array.elements <= 32 }
- ${ samp_rate >= 0 }
- ${ frequency >= 0 }
- ${ max_delay >= 0 }
- ${ resolution >= 0 }

templates:
    imports: from gnuradio import sbldoa
    make: |-
        sbldoa.band_survey(
            ${array},
            samp_rate=${samp_rate} or None,
            frequency=${frequency} or None,
            max_delay=${max_delay} or None,
            calibration=${calibration},
            station=${station},
            keep_dc=${keep_dc},
            watch=${watch},
            ignore=${ignore},
            channels=${channels},
            min_snr_db=${min_snr_db},
            resolution=${resolution} or None,
        )
    callbacks:
    - "try_set('settings', {'calibration': ${calibration}, 'keep_dc': ${keep_dc}})"
    - "try_set('settings', {'samp_rate': ${samp_rate} or None, 'frequency': ${frequency} or None})"
    - >-
        try_set('settings', {'watch': ${watch}, 'ignore': ${ignore}, 'channels': ${channels},
        'min_snr_db': ${min_snr_db}, 'resolution': ${resolution} or None})

documentation: |-
    Finds every signal in the radio's band, and gives each its bearing. Nothing needs tuning. DC offsets, IQ images and impulses are not taken for signals.

    Inputs
    One complex stream for each element, as a USRP Source gives. Tags are read from the first. A gap or a retune ends every transmission.

    Outputs
    angles: one PDU for a short transmission, when it has ended, and several a second for a long one. Each is an estimator's PDU with one bearing, and also holds signal_id, frequency, bandwidth, start, duration and snr_db. The tracker, the log and ZeroMQ take them.
    waterfall: pictures for the Survey Display and the Web Console. Their key clipped is the share of samples at the converter's limits.

    Commands
    A dictionary or a (key . value) pair changes samp_rate, frequency, calibration, keep_dc, chosen, watch, ignore, channels, min_snr_db or resolution.

    Parameters
    Array: the ID of an Antenna Array block, or an sbldoa.Array. Give its lengths in metres, so that each signal is steered at its own frequency.
    Sample Rate, Centre: for a source without rx_rate and rx_freq tags; otherwise 0.
    Max Delay: set it for a live radio, to 0.5 for example. Stretches that would wait longer are skipped, and counted in the PDUs. 0 never skips, which is right for a file.
    Calibration File: gains, phases and delays to take out of the channels first.
    Station Name: carried by every PDU, so that a collector can tell stations apart.
    Keep DC: treats a constant on the channels as a carrier, and not as the receiver's offset.
    Watch, Ignore: lists of (low, high), such as [(433.05e6, 434.79e6)]. A signal counts by its centre.
    Channels: a list of (centre, bandwidth), to search in place of the whole band.
    Least SNR: None reports every signal.
    Resolution: the widest that a frequency bin may be. With 0 it follows from the sample rate: 2.3 kHz at 2.4 MS/s.

file_format: 1
