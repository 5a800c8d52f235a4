id: sbldoa_recording_sink
label: Recording Sink
category: '[SBL DoA]'
flags: [python]

parameters:
-   id: path
    label: File
    dtype: file_save
    default: capture.sigmf-meta
-   id: array
    label: Array
    dtype: raw
    default: sbldoa.Array.linear(4)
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
-   id: overwrite
    label: If the File Exists
    dtype: bool
    options: ['False', 'True']
    option_labels: [Take the next number, Overwrite]
    default: 'False'
    hide: ${ 'none' if overwrite else 'part' }

inputs:
-   domain: stream
    dtype: complex
    multiplicity: ${ array.elements }

asserts:
- ${ len(path) > 0 }
- ${ samp_rate >= 0 }
- ${ frequency >= 0 }

templates:
    imports: from gnuradio import sbldoa
    make: |-
        sbldoa.recording_sink(
            ${path},
            ${array},
            samp_rate=${samp_rate} or None,
            frequency=${frequency} or None,
            overwrite=${overwrite},
        )

documentation: |-
    Records an array as one SigMF recording with its geometry, so that "sbldoa estimate" needs nothing but the file's name. The recording is valid at all times, also after the process was killed.

    Inputs
    One complex stream for each element. The first one's rx_time, rx_rate and rx_freq tags are recorded, and each overflow or retune opens a capture segment.

    Parameters
    File: gives NAME.sigmf-meta and NAME.sigmf-data. If the name is taken, the recording goes to the next free one, such as capture-1. A change of sample rate also moves on to the next, since SigMF has one rate for a recording.
    Array: the ID of an Antenna Array block, or an sbldoa.Array.
    Sample Rate, Frequency: for a source without tags.

file_format: 1
