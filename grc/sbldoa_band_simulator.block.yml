id: sbldoa_band_simulator
label: Band Simulator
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
    default: 2.4e6
-   id: frequency
    label: Frequency (Hz)
    dtype: real
    default: '0'
    hide: ${ 'none' if frequency else 'part' }
-   id: emitters
    label: Emitters
    dtype: raw
    default: None
    hide: part
-   id: seed
    label: Seed
    dtype: int
    default: '-1'
    hide: part
-   id: impulses_per_second
    label: Impulses a Second
    category: Hardware
    dtype: real
    default: '0'
    hide: ${ 'none' if impulses_per_second else 'part' }
-   id: image_db
    label: IQ Images (dB)
    category: Hardware
    dtype: real
    default: '-50'
    hide: part

outputs:
-   domain: stream
    dtype: complex
    multiplicity: ${ array.elements }

asserts:
- ${ samp_rate > 0 }
- ${ frequency >= 0 }
- ${ seed >= -1 }
- ${ 0 <= impulses_per_second <= samp_rate }

templates:
    imports: from gnuradio import sbldoa
    make: |-
        sbldoa.band_simulator(
            ${array},
            ${samp_rate},
            ${frequency} or None,
            emitters=${emitters},
            seed=None if ${seed} < 0 else ${seed},
            impulses_per_second=${impulses_per_second},
            image_db=${image_db},
        )

documentation: |-
    A simulated busy band on an antenna array, to try the Band Survey without a radio: voices, a beacon, packets, chirps, a hopper and a broadcast. The receiver has DC offsets and a drooping passband. It runs as fast as it can: a Throttle on any one output paces them all.

    Outputs
    One complex stream for each element, with rx_time, rx_rate and rx_freq tags as a USRP Source's have.

    Parameters
    Array: the ID of an Antenna Array block, or an sbldoa.Array.
    Frequency: the tuner's. 0 takes the array's own.
    Emitters: None for the busy band, or a list such as [sbldoa.simulation.Emitter('fm', offset=200e3, bandwidth=12.5e3, angle=30, snr_db=20)].
    Seed: makes the bearings and the streams repeatable. With -1 every run differs.
    Impulses a Second: each comes from a bearing of its own, 30 to 50 dB above the noise.
    IQ Images: relative to their signals.

file_format: 1
