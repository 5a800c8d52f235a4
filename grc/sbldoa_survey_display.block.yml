id: sbldoa_survey_display
label: QT GUI Survey Display
category: '[SBL DoA]'
flags: [python]

parameters:
-   id: array
    label: Array
    dtype: raw
    default: None
-   id: title
    label: Title
    dtype: string
    default: ''
    hide: ${ 'none' if title else 'part' }
-   id: span
    label: Time Span (s)
    dtype: real
    default: '10'
-   id: gui_hint
    label: GUI Hint
    dtype: gui_hint
    hide: part

inputs:
-   domain: message
    id: angles
-   domain: message
    id: waterfall

outputs:
-   domain: message
    id: select
    optional: true

asserts:
- ${ span > 0 }

templates:
    imports: from gnuradio import sbldoa
    make: |-
        <% win = 'self._%s_win' % id %>\
        sbldoa.survey_display(${array}, span=${span}, title=${title})
        ${win} = self.${id}.qwidget()
        ${gui_hint() % win}

documentation: |-
    Shows a Band Survey: frequency against bearing, a waterfall whose colour is the bearing, and a list of signals that sorts by any column.

    Inputs
      angles, waterfall: the Band Survey's ports of those names.

    Output
      select: a click on a signal, in the list or in either plot, sends its offset and bandwidth. Connect it to a Channel Selector's command port.

    Parameters
      Array: an Array variable, whose sector the colours span. None is the whole circle.
      Time Span: how far back the waterfall and the list reach.

file_format: 1
