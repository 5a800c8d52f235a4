id: sbldoa_array_simulator
label: Array Simulator
category: '[SBL DoA]'
flags: [python]

parameters:
-   id: array
    label: Array
    dtype: raw
    default: sbldoa.Array.linear(4)
-   id: angles
    label: Bearings
    dtype: raw
    default: '[-20, 30]'
-   id: signals
    label: Signals
    dtype: raw
    default: "'bpsk'"
-   id: powers_db
    label: Powers (dB)
    dtype: raw
    default: '0'
    hide: part
-   id: samples_per_symbol
    label: Samples a Symbol
    dtype: raw
    default: '1'
    hide: part
-   id: carrier_offsets
    label: Carrier Offsets
    dtype: raw
    default: '0'
    hide: part
-   id: elevations
    label: Elevations
    dtype: raw
    default: '0'
    hide: ${ 'none' if elevations else 'part' }
-   id: delays
    label: Echo Delays
    dtype: raw
    default: '0'
    hide: ${ 'none' if delays else 'part' }
-   id: waveforms
    label: Own Waveforms
    dtype: raw
    default: '[]'
    hide: part
-   id: gsnr_db
    label: GSNR (dB)
    dtype: real
    default: '20'
-   id: alpha
    label: Alpha
    dtype: real
    default: '2'
-   id: seed
    label: Seed
    dtype: int
    default: '-1'
    hide: part
-   id: coupling
    label: Coupling
    category: Hardware
    dtype: raw
    default: '[]'
    hide: ${ 'none' if coupling else 'part' }
-   id: gain_error_db
    label: Gain Error (dB)
    category: Hardware
    dtype: real
    default: '0'
    hide: ${ 'none' if gain_error_db else 'part' }
-   id: phase_error_deg
    label: Phase Error (deg)
    category: Hardware
    dtype: real
    default: '0'
    hide: ${ 'none' if phase_error_deg else 'part' }
-   id: samp_rate
    label: Sample Rate (Hz)
    category: Hardware
    dtype: real
    default: '0'
    hide: ${ 'none' if samp_rate else 'part' }
-   id: frequency
    label: Frequency (Hz)
    category: Hardware
    dtype: real
    default: '0'
    hide: ${ 'none' if frequency else 'part' }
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
- ${ 0.2 <= alpha <= 2 }
- ${ -200 <= gsnr_db }
- ${ not coupling or array.is_line }
- ${ 0 <= gain_error_db <= 20 }
- ${ 0 <= phase_error_deg <= 360 }
- ${ samp_rate >= 0 }
- ${ frequency >= 0 }
- ${ seed >= -1 }
- ${ 0 <= delay_spread_s <= 0.01 }
- ${ not delay_spread_s or k_factor_db is not None }
- ${ 0 <= bits <= 20 }
- ${ samp_rate > 0 or not (speed_m_s or turn_deg_s or delay_spread_s) }
- ${ not speed_m_s or bool(frequency or array.frequency) }

templates:
    imports: from gnuradio import sbldoa
    make: |-
        sbldoa.array_simulator(
            ${array},
            ${angles},
            signals=${signals},
            powers_db=${powers_db},
            samples_per_symbol=${samples_per_symbol},
            carrier_offsets=${carrier_offsets},
            elevations=${elevations},
            delays=${delays},
            gsnr_db=${gsnr_db},
            alpha=${alpha},
            coupling=${coupling},
            gain_error_db=${gain_error_db},
            phase_error_deg=${phase_error_deg},
            waveforms=${waveforms},
            motion=sbldoa.simulation.Motion(speed_m_s=${speed_m_s}, turn_deg_s=${turn_deg_s}),
            multipath=sbldoa.simulation.Multipath(
                k_factor_db=float('inf') if ${k_factor_db} == None else ${k_factor_db},
                delay_spread_s=${delay_spread_s},
                reflections=[sbldoa.simulation.Reflection(*each) for each in ${reflections}],
            ),
            converter=None if ${full_scale_db} == None else sbldoa.simulation.Converter(
                full_scale_db=${full_scale_db}, bits=${bits} or None
            ),
            seed=None if ${seed} < 0 else ${seed},
            samp_rate=${samp_rate} or None,
            frequency=${frequency} or None,
        )
    # The sources' settings change together, since their lengths must agree.
    callbacks:
    - >-
        try_set('scene', {'angles': ${angles}, 'signals': ${signals}, 'powers_db': ${powers_db},
        'samples_per_symbol': ${samples_per_symbol}, 'carrier_offsets': ${carrier_offsets},
        'elevations': ${elevations}, 'delays': ${delays}, 'waveforms': ${waveforms}})
    - "try_set('scene', {'gsnr_db': ${gsnr_db}, 'alpha': ${alpha}})"
    - "try_set('scene', {'array': ${array}, 'coupling': ${coupling}, 'frequency': ${frequency} or None})"
    - "try_set('scene', {'gain_error_db': ${gain_error_db}, 'phase_error_deg': ${phase_error_deg}})"

documentation: |-
    Simulated emitters and noise on an antenna array, to try a flowgraph without a radio. It runs as fast as it can: a Throttle on any one output paces them all.

    Outputs
    One complex stream for each element.

    Parameters
    All but Seed, Sample Rate, Full Scale, Bits and those under Propagation can be changed while running. Signals, Powers, Samples a Symbol, Carrier Offsets, Elevations and Echo Delays take one value for all emitters, or a list with one for each.
    Array: the ID of an Antenna Array block, or an sbldoa.Array.
    Bearings: a list of degrees, clockwise from straight ahead. An empty one gives noise alone.
    Signals: 'bpsk', 'ask', 'ook', 'tone', 'qpsk' or 'gaussian', in rectangular pulses. 'coherent' is another path of the emitter before it.
    Carrier Offsets: in cycles a sample, which is hertz divided by the sample rate.
    Elevations: degrees off the array's plane.
    Echo Delays: the samples by which a 'coherent' path lags its emitter.
    Own Waveforms: a list with an array of samples, or None, for each emitter. Each is scaled to its power and repeated.
    GSNR: the generalised signal-to-noise ratio of an emitter of 0 dB. At Alpha 2 the SNR is 6 dB lower.
    Alpha: the noise is alpha-stable. 2 is Gaussian; the lower, the more impulsive; 1.2 is the paper's.
    Seed: makes the streams repeatable. With -1 every run differs.
    Coupling: the coefficients of a line array, nearest neighbour first, such as [0.9174 + 0.3577j]. Give the Array as many Coupling Taps.
    Gain Error, Phase Error: the RMS of fixed random errors in the channels, as before calibration.
    Sample Rate: unless it is 0, the streams carry rx_time, rx_rate and rx_freq tags as a USRP Source's do.
    Frequency: for rx_freq, and for an array whose lengths are in metres. 0 takes the array's own.
    Speed, Turn: the array moves straight ahead, and turns clockwise. Bearings are those at the start. Both need the Sample Rate, and Speed needs a frequency.
    K Factor: each emitter's direct path over its scatter, which comes from all around. None gives no scatter.
    Delay Spread: the RMS spread of the scatter's delays, such as 1e-6.
    Reflections: each emitter's further paths, as a list of (bearing, dB, delay in seconds), such as [(120, -6, 2e-6)].
    Full Scale, Bits: I and Q are clipped at this level, where 0 dB is magnitude 1, and then rounded. None does not clip, and 0 Bits does not round.

file_format: 1
