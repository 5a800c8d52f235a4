id: sbldoa_coherent_tuner
label: Coherent Tuner
category: '[SBL DoA]'
flags: [python]

parameters:
-   id: usrp
    label: USRP ID
    dtype: string
    default: ''
-   id: frequency
    label: Frequency (Hz)
    dtype: real
    default: 915e6
-   id: lo_offset
    label: LO Offset (Hz)
    dtype: real
    default: '0'
    hide: ${ 'none' if lo_offset else 'part' }
-   id: share_lo
    label: Share TwinRX LOs
    dtype: bool
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    default: 'True'
    hide: part
-   id: lead_time
    label: Lead Time (s)
    dtype: real
    default: '0.1'
    hide: part
-   id: settling_time
    label: Settling Time (s)
    dtype: real
    default: '0.05'
    hide: part

inputs:
-   domain: message
    id: command
    optional: true

outputs:
-   domain: message
    id: tuned
    optional: true

asserts:
- ${ not usrp or usrp.isidentifier() }
- ${ frequency > 0 }
- ${ lead_time > 0 }
- ${ settling_time > 0 }

templates:
    imports: from gnuradio import sbldoa
    make: |-
        sbldoa.coherent_tuner(
            ${ 'self.' + usrp() if usrp().isidentifier() else None },
            ${frequency},
            lo_offset=${lo_offset},
            share_lo=${share_lo},
            lead_time=${lead_time},
            settling_time=${settling_time},
        )
    callbacks:
    - try_set('frequency', ${frequency})

documentation: |-
    Tunes all the channels of a USRP Source at one instant, with timed commands. Give the frequency's variable to this block only, and a fixed number to the USRP Source, which would otherwise retune its channels one by one. From a retune until the radio has settled, the samples are tagged so that they give no bearings.

    Give a TwinRX board's two channels the antennas RX1 and RX2: on one connector they would hear one antenna, which is refused. Below 1 GHz, give a UBX dboard_clock_rate=20e6 in the device address.

    Ports
    command: the pair (freq . Hz) retunes.
    tuned: a request to calibrate, at the start and after each retune. Connect it to the Calibrator's command port only if the calibration signal is then sure to be what the channels hear.

    Parameters
    USRP ID: the USRP Source's ID. While it is empty, this block does nothing.
    LO Offset: puts the oscillator, and so the DC spike, this far from Frequency.
    Share TwinRX LOs: all TwinRX channels use the oscillators of channel 0. A second daughterboard needs the LO cables. Other radios keep the LO settings of the USRP Source.
    Lead Time: how far ahead the change is scheduled. It must cover sending the commands to every channel.
    Settling Time: how long after tuning has ended the samples count again.

file_format: 1
