id: sbldoa_sweep_recorder
label: Sweep Recorder
category: '[SBL DoA]'
flags: [python]

parameters:
-   id: path
    label: File
    dtype: file_save
    default: sweep.sigmf-meta
-   id: array
    label: Array
    dtype: raw
    default: sbldoa.Array.linear(4)
-   id: bearing
    label: Bearing (deg)
    dtype: real
    default: '0'
-   id: trigger
    label: Trigger
    dtype: raw
    default: '0'
-   id: snapshots
    label: Capture (samples)
    dtype: int
    default: '16384'
    hide: part
-   id: samp_rate
    label: Sample Rate (Hz, 0 = from tags)
    dtype: real
    default: '0'
    hide: ${ 'none' if samp_rate else 'part' }
-   id: frequency
    label: Frequency (Hz, 0 = from tags)
    dtype: real
    default: '0'
    hide: ${ 'none' if frequency else 'part' }

inputs:
-   domain: stream
    dtype: complex
    multiplicity: ${ array.elements }
-   domain: message
    id: command
    optional: true

asserts:
- ${ len(path) > 0 }
- ${ 64 <= snapshots <= 4194304 }
- ${ samp_rate >= 0 }
- ${ frequency >= 0 }

templates:
    imports: from gnuradio import sbldoa
    make: |-
        sbldoa.sweep_recorder(
            ${path},
            ${array},
            ${bearing},
            ${snapshots},
            samp_rate=${samp_rate} or None,
            frequency=${frequency} or None,
        )
    callbacks:
    - try_set('bearing', ${bearing})
    - set_trigger(${trigger})

documentation: |-
    Records one capture for each press of a button, with the emitter's bearing, as one SigMF recording. "sbldoa measure-array FILE" then measures the array from it. The log says what each capture held.

    Inputs
    One complex stream for each element. Put a Calibrator ahead of it, and calibrate through a splitter first, to keep the receiver out of the measurement. A gap or a retune starts a capture again.
    command: (record . #t) or the message of a QT GUI Msg Push Button records. (record . 30) records at that bearing, for a motorised table.

    Parameters
    File: gives NAME.sigmf-meta and NAME.sigmf-data. If the name is taken, the recording goes to the next free one, such as sweep-1.
    Array: the ID of an Antenna Array block, or an sbldoa.Array.
    Bearing: where the emitter is, clockwise from the array's ahead. Turning the table clockwise by 10 degrees puts it at -10.
    Trigger: the ID of a QT GUI Push Button. A press records.
    Sample Rate, Frequency: for a source without tags.

file_format: 1
