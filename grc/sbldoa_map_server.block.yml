id: sbldoa_map_server
label: Map Server
category: '[SBL DoA]'
flags: [python]

parameters:
-   id: host
    label: Address
    dtype: string
    default: 127.0.0.1
-   id: port
    label: Port
    dtype: int
    default: '8081'
-   id: station
    label: Station
    dtype: string
    default: ''
    hide: ${ 'none' if station else 'part' }
-   id: frequency
    label: Only Frequency (Hz, 0 = all)
    dtype: real
    default: '0'
    hide: ${ 'none' if frequency else 'part' }
-   id: array
    label: Array
    dtype: raw
    default: None
    hide: part

inputs:
-   domain: message
    id: angles
    optional: true
-   domain: message
    id: fixes
    optional: true

asserts:
- ${ len(host) > 0 }
- ${ 0 <= port < 65536 }
- ${ frequency >= 0 }

templates:
    imports: from gnuradio import sbldoa
    make: sbldoa.map_server(${port}, ${host}, station=${station}, array=${array}, frequency=(${frequency}) or None)
    callbacks:
    - try_set('frequency', (${frequency}) or None)

documentation: |-
    Serves bearings over HTTP as a KrakenSDR does, for the Kraken phone app and Kraken-to-TAK (/DOA_value.html) and for DF-Aggregator (/doa.xml), and fixes as GeoJSON (/fixes.geojson). It is read-only, and a stalled client never holds up the flowgraph.

    Inputs
    angles: bearing PDUs. Pass them through a Station block first, so that they have a position and a heading.
    fixes: a Locator's messages.

    Parameters
    Address: 127.0.0.1 serves this computer only. A phone needs this computer's address on their network, or 0.0.0.0 for every network. Anyone there can then read the station's position.
    Station: the name until a PDU brings one. DF-Aggregator files a station under the first name that it reads, so give each its own.
    Only Frequency: serve just the signal there. Otherwise DOA_value.html has up to 16 signals, and doa.xml the strongest.
    Array: tells map programs its shape, and that a line cannot tell front from back.

file_format: 1
