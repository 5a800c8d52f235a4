id: sbldoa_calibrator
label: Calibrator
category: '[SBL DoA]'
flags: [python]

parameters:
-   id: elements
    label: Elements
    dtype: int
    default: '4'
-   id: calibration
    label: Calibration File
    dtype: file_open
    default: ''
    hide: ${ 'none' if calibration else 'part' }
-   id: reference
    label: Measure On
    dtype: enum
    options: [splitter, emitter]
    option_labels: [A splitter, A known bearing]
    option_attributes:
        hide_emitter: [all, none]
    default: splitter
-   id: array
    label: Array
    dtype: raw
    default: sbldoa.Array.linear(4)
    hide: ${ reference.hide_emitter }
-   id: bearing
    label: Bearing (deg)
    dtype: real
    default: '0'
    hide: ${ reference.hide_emitter }
-   id: trigger
    label: Trigger
    dtype: raw
    default: '0'
-   id: required
    label: Bearings Need It
    dtype: bool
    default: 'True'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
-   id: radio_gain
    label: Radio Gain (dB)
    dtype: real
    default: '0'
    hide: ${ 'part' if required else 'all' }
-   id: snapshots
    label: Capture (samples)
    dtype: int
    default: '16384'
    hide: part
-   id: save_to
    label: Save To
    dtype: file_save
    default: ''
    hide: ${ 'none' if save_to else 'part' }
-   id: frequency
    label: Frequency (Hz)
    dtype: real
    default: '0'
    hide: ${ 'none' if frequency else 'part' }

inputs:
-   domain: stream
    dtype: complex
    multiplicity: ${ elements }
-   domain: message
    id: command
    optional: true

outputs:
-   domain: stream
    dtype: complex
    multiplicity: ${ elements }
    optional: true
-   domain: message
    id: calibration
    optional: true

asserts:
- ${ 2 <= elements <= 256 }
- ${ 64 <= snapshots <= 4194304 }
- ${ reference != 'emitter' or array.elements == elements }
- ${ frequency >= 0 }

templates:
    imports: from gnuradio import sbldoa
    make: |-
        sbldoa.calibrator(
            ${elements},
            ${calibration},
            snapshots=${snapshots},
        % if reference == 'emitter':
            array=${array},
            bearing=${bearing},
        % endif
            save_to=${save_to},
            frequency=${frequency} or None,
            required=bool(${required}),
            radio_gain=${radio_gain},
        )
    callbacks:
    - set_trigger(${trigger})
    - try_set('radio_gain', ${radio_gain})
    - try_set('calibration', ${calibration})
    - try_set('reference', ${ f'{array}, {bearing}' if reference == 'emitter' else 'None, None' })
    - try_set('frequency', ${frequency} or None)

documentation: |-
    Takes each channel's gain, phase and delay out of the streams, and measures them afresh while the flowgraph runs. Put it straight after the radio, since its delays count the radio's samples. The outputs carry zeros during a measurement, so it gives no bearings. One that fails is logged and changes nothing.

    Inputs and outputs
    One complex stream for each element. Undoing delays drops a few samples at each gap or retune, and the tags follow.
    command: the pair (calibrate . #t), or the message of a QT GUI Msg Push Button, measures. A dictionary with the key calibration sets one.
    calibration: each new measurement. Connect it to an estimator's command port only if that estimator's streams do not pass through this block, or it is applied twice.

    Parameters
    Calibration File: applied until the first measurement. From Save To, 'sbldoa calibrate' or gr-doa.
    Measure On: what the channels hear during a measurement. The block cannot check this: an emitter that is taken for the splitter's signal turns every bearing. Delays need a wideband signal, such as a noise source; with a tone, the known delays stay.
    Trigger: the ID of a QT GUI Push Button. A press measures.
    Bearings Need It: without a calibration that suits the frequency, the estimators and the survey report signals but no bearings. Choose No only if the radio aligns its own channels.
    Radio Gain: the ID of the variable that sets a USRP's gain. A change discards the calibration, since it turns the phases.
    Capture: samples for one measurement. Delays of up to three quarters of it are found.
    Save To: each successful measurement replaces this file. It may be the Calibration File.
    Frequency: the radio's, for a source without rx_freq tags; otherwise 0. It is saved, and use more than 1% away from it is logged.

file_format: 1
