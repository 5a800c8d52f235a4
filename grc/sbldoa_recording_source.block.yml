id: sbldoa_recording_source
label: Recording Source
category: '[SBL DoA]'
flags: [python]

parameters:
-   id: path
    label: File
    dtype: file_open
    default: capture.sigmf-meta
-   id: elements
    label: Elements
    dtype: int
    default: '4'
-   id: repeat
    label: Repeat
    dtype: bool
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    default: 'False'
-   id: samp_rate
    label: Sample Rate (Hz, 0 = the file's)
    dtype: real
    default: '0'
    hide: ${ 'none' if samp_rate else 'part' }
-   id: frequency
    label: Frequency (Hz, 0 = the file's)
    dtype: real
    default: '0'
    hide: ${ 'none' if frequency else 'part' }
-   id: datatype
    label: Raw Sample Type
    category: Formats
    dtype: enum
    options: [auto, cf32, ci16, ci8, cu8]
    option_labels: [By extension, Complex float32, Complex int16, Complex int8, Complex uint8 (rtl_sdr)]
    option_attributes:
        value: [None, "'cf32'", "'ci16'", "'ci8'", "'cu8'"]
        hide: [part, none, none, none, none]
    default: auto
    hide: ${ datatype.hide }
-   id: further_paths
    label: Further Files
    category: Formats
    dtype: raw
    default: '[]'
    hide: ${ 'none' if further_paths else 'part' }
-   id: variable
    label: Variable
    category: Formats
    dtype: string
    default: ''
    hide: ${ 'none' if variable else 'part' }
-   id: axes
    label: Axes
    category: Formats
    dtype: string
    default: ''
    hide: ${ 'none' if axes else 'part' }
-   id: calibration_segments
    label: Calibration Segments
    category: Formats
    dtype: bool
    options: ['False', 'True']
    option_labels: [Leave out, Play]
    default: 'False'
    hide: ${ 'none' if calibration_segments else 'part' }

outputs:
-   domain: stream
    dtype: complex
    multiplicity: ${ elements }

asserts:
- ${ len(path) > 0 }
- ${ 1 <= elements <= 256 }
- ${ samp_rate >= 0 }
- ${ frequency >= 0 }
- ${ isinstance(further_paths, (list, tuple)) }

templates:
    imports: from gnuradio import sbldoa
    make: |-
        sbldoa.recording_source(
            [${path}, *${further_paths}],
            elements=${elements},
            datatype=${datatype.value},
            samp_rate=${samp_rate} or None,
            frequency=${frequency} or None,
            repeat=${repeat},
            variable=${variable} or None,
            axes=${axes} or None,
            calibration_segments=${calibration_segments},
        )

documentation: |-
    Plays an array's recording in place of the radio, as fast as the flowgraph takes it. For the recorded pace, put a Throttle on one output.

    Outputs
    One complex stream for each element. Like a USRP Source's, each carries rx_time, rx_rate and rx_freq tags at the start and after each gap, retune and repeat, so that no frame spans one.

    Parameters
    File: a SigMF recording, collection or archive, by any of its files; a .npy, .npz, .mat, .h5 or .wav file; a folder of KrakenSDR .iqf files; or raw samples.
    Elements: the channels that a raw file interleaves. For the other formats it must match the file.
    Sample Rate, Frequency: for the tags, where the file does not say.
    Raw Sample Type: By extension knows .cf32, .ci16, .ci8, .cu8 and their usual aliases, and takes any other file for complex float32.
    Further Files: with one file for each element, those after the first, as in ["ch1.cu8", "ch2.cu8"].
    Variable: the matrix to take from a .mat, .npz or .h5 file that holds several.
    Axes: a matrix's, in order, where its shape does not show them, as in frames,elements,snapshots.
    Calibration Segments: SigMF captures that are marked as holding a calibration signal.

    To use the geometry in SigMF metadata, give the estimator the array sbldoa.open_recording("capture.sigmf-meta").array().

file_format: 1
