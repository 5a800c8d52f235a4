id: sbldoa_array
label: Antenna Array
category: '[SBL DoA]'
flags: [show_id, python]

parameters:
-   id: shape
    label: Shape
    dtype: enum
    options: [linear, circular, free, file]
    option_labels: [Line, Circle, Free-form, From a file]
    default: linear
-   id: path
    label: Array File
    dtype: file_open
    default: ''
    hide: ${ 'none' if shape == 'file' else 'all' }
-   id: elements
    label: Elements
    dtype: int
    default: '4'
    hide: ${ 'all' if shape in ('free', 'file') else 'none' }
-   id: units
    label: Lengths In
    dtype: enum
    options: [wavelengths, metres, centimetres]
    # The canvas shows every number in engineering notation.
    option_labels: [Wavelengths, Metres (250m = 0.25), Centimetres]
    option_attributes:
        suffix: ['', _m, _m]
        divisor: [1, 1, 100]
    default: wavelengths
    hide: ${ 'all' if shape == 'file' else 'none' }
-   id: spacing
    label: Spacing
    dtype: real
    default: '0.5'
    hide: ${ 'none' if shape == 'linear' else 'all' }
-   id: radius
    label: Radius
    dtype: real
    default: '0.35'
    hide: ${ 'none' if shape == 'circular' else 'all' }
-   id: positions
    label: Positions (x, y)
    dtype: raw
    default: '[(0, 0), (0.4, 0), (0.4, 0.4), (0, 0.4)]'
    hide: ${ 'none' if shape == 'free' else 'all' }
-   id: frequency
    label: Frequency (Hz)
    dtype: real
    default: 300e6
    hide: ${ 'all' if units == 'wavelengths' or shape == 'file' else 'none' }
-   id: line_numbering
    label: Numbering
    dtype: enum
    options: [right-to-left, left-to-right]
    option_labels: [Right to left, Left to right]
    default: right-to-left
    hide: ${ 'all' if shape != 'linear' else 'part' if line_numbering == 'right-to-left' else 'none' }
-   id: circle_numbering
    label: Numbering
    dtype: enum
    options: [clockwise, anticlockwise]
    option_labels: [Clockwise, Anticlockwise]
    default: clockwise
    hide: ${ 'all' if shape != 'circular' else 'part' if circle_numbering == 'clockwise' else 'none' }
-   id: antennas
    label: Antennas
    dtype: enum
    options: [learnt, dipoles, whips, uncoupled, kappa]
    option_labels: [Learn their coupling, Half-wave dipoles, Quarter-wave whips, Uncoupled, Given by kappa]
    default: learnt
    hide: ${ 'all' if shape == 'file' else 'part' if antennas == 'learnt' else 'none' }
-   id: kappa
    label: Kappa
    dtype: complex
    default: 0.59 - 0.07j
    hide: ${ 'none' if antennas == 'kappa' and shape != 'file' else 'all' }
-   id: coupling_taps
    label: Coupling Taps
    dtype: int
    default: '0'
    hide: ${ 'all' if shape != 'linear' else 'none' if coupling_taps else 'part' }

value: >-
    ${ sbldoa.load_array(path) if shape == 'file' else
    {'linear': sbldoa.Array.linear, 'circular': sbldoa.Array.circular, 'free': sbldoa.Array}[shape](**(
    {'elements': elements, 'spacing' + units.suffix: spacing / int(units.divisor), 'coupling_taps': coupling_taps,
    'numbering': str(line_numbering)} if shape == 'linear' else
    {'elements': elements, 'radius' + units.suffix: radius / int(units.divisor), 'numbering': str(circle_numbering)}
    if shape == 'circular' else
    {'positions' + units.suffix: [(x / 100, y / 100) for x, y in positions] if units == 'centimetres' else positions}),
    frequency=None if units == 'wavelengths' else frequency,
    antennas={'learnt': None, 'kappa': kappa}.get(antennas, str(antennas))) }

asserts:
- ${ shape in ('free', 'file') or 2 <= elements <= 256 }
- ${ shape != 'linear' or spacing > 0 }
- ${ shape != 'linear' or 0 <= coupling_taps <= (elements - 2) // 2 }
- ${ shape != 'circular' or radius > 0 }
- ${ shape != 'file' or len(path) > 0 }
- ${ shape == 'file' or units == 'wavelengths' or frequency > 0 }

templates:
    imports: from gnuradio import sbldoa
    var_make: |-
        self.${id} = ${id} = \
        % if shape == 'file':
        sbldoa.load_array(${path})
        % else:
        <% per = ' / 100' if units == 'centimetres' else '' %>\
        % if shape == 'linear':
        sbldoa.Array.linear(${elements}, spacing${units.suffix}=(${spacing})${per}, coupling_taps=${coupling_taps}, numbering='${line_numbering}'\
        % elif shape == 'circular':
        sbldoa.Array.circular(${elements}, radius${units.suffix}=(${radius})${per}, numbering='${circle_numbering}'\
        % else:
        sbldoa.Array(positions${units.suffix}=${ f'[(_x / 100, _y / 100) for _x, _y in {positions}]' if per else positions }\
        % endif
        ${ '' if units == 'wavelengths' else f', frequency={frequency}' }\
        ${ {'learnt': '', 'kappa': f', antennas={kappa}'}.get(antennas, f", antennas='{antennas}'") })
        % endif
    # The keywords are quoted here, because GRC would turn one that names a variable into self.<name>.
    # An exception in a callback would abort Qt.
    callbacks:
    - |-
        try:
            self.set_${id}(\
        % if shape == 'file':
        sbldoa.load_array(${path}))
        % else:
        <% per = ' / 100' if units == 'centimetres' else '' %>\
        % if shape == 'linear':
        sbldoa.Array.linear(${elements}, **{'spacing${units.suffix}': (${spacing})${per}, 'coupling_taps': ${coupling_taps}, 'numbering': '${line_numbering}'\
        % elif shape == 'circular':
        sbldoa.Array.circular(${elements}, **{'radius${units.suffix}': (${radius})${per}, 'numbering': '${circle_numbering}'\
        % else:
        sbldoa.Array(**{'positions${units.suffix}': ${ f'[(_x / 100, _y / 100) for _x, _y in {positions}]' if per else positions }\
        % endif
        ${ '' if units == 'wavelengths' else f", 'frequency': {frequency}" }\
        ${ {'learnt': '', 'kappa': f", 'antennas': {kappa}"}.get(antennas, f", 'antennas': '{antennas}'") }}))
        % endif
        except (OSError, TypeError, ValueError) as _error:
            gr.logger('${id}').warn('the antennas are unchanged: ' + str(_error))

documentation: |-
    Describes the antennas once for the whole flowgraph. Put this block's ID in the Array field of the others; ID.elements is the number of elements, and ID.inner is the array that Coupling Removal leaves.

    Bearings are degrees, clockwise from straight ahead, seen from above.

    Line: bearings run from -90 to 90; a spacing above half a wavelength narrows that.
    Circle: element 0 is ahead. Bearings run from -180 to 180.
    Free-form: a list of (x, y), with x to the right and y ahead.
    From a file: an array file, such as 'sbldoa measure-array' writes. It holds the geometry and any measured response.

    Numbering: the order of the elements as you stand behind a line and look ahead, or look down on a circle. A KrakenSDR's line runs left to right, and its circle clockwise. The wrong order mirrors every bearing.
    Lengths In: metres and centimetres need the signal's Frequency. The estimators then follow the stream's rx_freq tags, so a retune needs no other change.
    Antennas: how the elements couple. The estimators learn that, except on two elements, which cannot show it. Kappa is 73.1 ohms over the sum of an antenna's impedance and its load's.
    Coupling Taps: the paper's model in place of that: how many neighbours on each side an element of a line couples to. The coefficients are learnt.

file_format: 1
