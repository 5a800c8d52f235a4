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
-   id: sparks
    label: Sparks
    dtype: raw
    default: '[]'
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
-   id: speed_m_s
    label: Speed (m/s)
    category: Propagation
    dtype: real
    default: '0'
    hide: ${ 'none' if speed_m_s else 'part' }
-   id: turn_deg_s
    label: Turn (deg/s)
    category: Propagation
    dtype: real
    default: '0'
    hide: ${ 'none' if turn_deg_s else 'part' }
-   id: k_factor_db
    label: K Factor (dB)
    category: Propagation
    dtype: raw
    default: None
    hide: ${ 'part' if k_factor_db is None else 'none' }
-   id: delay_spread_s
    label: Delay Spread (s)
    category: Propagation
    dtype: real
    default: '0'
    hide: ${ 'none' if delay_spread_s else 'part' }
-   id: reflections
    label: Reflections
    category: Propagation
    dtype: raw
    default: '[]'
    hide: ${ 'none' if reflections else 'part' }
-   id: full_scale_db
    label: Full Scale (dB)
    category: Hardware
    dtype: raw
    default: None
    hide: ${ 'part' if full_scale_db is None else 'none' }
-   id: bits
    label: Bits
    category: Hardware
    dtype: int
    default: '0'
    hide: ${ 'all' if full_scale_db is None else 'none' if bits else 'part' }

outputs:
-   domain: stream
    dtype: complex
    multiplicity: ${ array.elements }

asserts:
- ${ samp_rate > 0 }
- ${ frequency >= 0 }
- ${ seed >= -1 }
- ${ 0 <= impulses_per_second <= samp_rate }
- ${ 0 <= delay_spread_s <= 0.01 }
- ${ not delay_spread_s or k_factor_db is not None }
- ${ 0 <= bits <= 20 }
- ${ not speed_m_s or bool(frequency or array.frequency) }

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
            sparks=${sparks},
            motion=sbldoa.simulation.Motion(speed_m_s=${speed_m_s}, turn_deg_s=${turn_deg_s}),
            multipath=sbldoa.simulation.Multipath(
                k_factor_db=float('inf') if ${k_factor_db} == None else ${k_factor_db},
                delay_spread_s=${delay_spread_s},
                reflections=[sbldoa.simulation.Reflection(*each) for each in ${reflections}],
            ),
            converter=None if ${full_scale_db} == None else sbldoa.simulation.Converter(
                full_scale_db=${full_scale_db}, bits=${bits} or None
            ),
        )

documentation: |-
    A simulated busy band on an antenna array, to try the Band Survey without a radio: voices, a beacon, packets, chirps, a hopper and a broadcast. The receiver has DC offsets and a drooping passband. It runs as fast as it can: a Throttle on any one output paces them all.

    Outputs
    One complex stream for each element, with rx_time, rx_rate and rx_freq tags as a USRP Source's have.

    Parameters
    Array: the ID of an Antenna Array block, or an sbldoa.Array.
    Frequency: the tuner's. 0 takes the array's own.
    Emitters: None for the busy band, or a list such as [sbldoa.simulation.Emitter('fm', offset=200e3, bandwidth=12.5e3, angle=30, snr_db=20)].
    Sparks: impulses that keep coming from one bearing, as a list such as [sbldoa.simulation.Sparks(angle=60, mains_hz=50)].
    Seed: makes the bearings and the streams repeatable. With -1 every run differs.
    Impulses a Second: each comes from a bearing of its own, 30 to 50 dB above the noise.
    IQ Images: relative to their signals.
    Speed, Turn: the array moves straight ahead, and turns clockwise. Bearings are those at the start. Speed needs a frequency.
    K Factor: each emitter's direct path over its scatter, which comes from all around. None gives no scatter.
    Delay Spread: the RMS spread of the scatter's delays, such as 1e-6.
    Reflections: each emitter's further paths, as a list of (bearing, dB, delay in seconds), such as [(120, -6, 2e-6)].
    Full Scale, Bits: I and Q are clipped at this level, where 0 dB is magnitude 1, and then rounded. None does not clip, and 0 Bits does not round.

file_format: 1
