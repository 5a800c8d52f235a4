# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the headings of a typed table of bearings say. One that could mean two things is refused by name."""

import re
from enum import Enum

from ..typed_table import name_column, words

_DEGREES = "in|deg|degs|degrees?|dd|decimal"
_LATITUDE, _LONGITUDE = "lat(itude)?", "(lon|long|lng|longitude)"
_NORTHS = f"true|t|magnetic|mag|m|compass|{_DEGREES}"
_COLUMNS = {
    "latitude": rf"(gps |station )?{_LATITUDE}( (n|s|north|south|wgs ?84|{_DEGREES}))*",
    "longitude": rf"(gps |station )?{_LONGITUDE}( (e|w|east|west|wgs ?84|{_DEGREES}))*",
    "position": rf"position|coordinates|coords|{_LATITUDE} {_LONGITUDE}",
    "bearing": rf"((true|magnetic|mag|compass) )?(bearing|azimuth|az|brg|lob|direction)( ({_NORTHS}))*",
    "compass": "compass",
    "angle": rf"(angle|rel(ative)? bearing|bearing rel(ative)?)( ({_DEGREES}))*",
    "heading": rf"((true|magnetic|mag|compass) )?heading( ({_NORTHS}))*",
    "declination": rf"((magnetic|mag) )?(declination|decl|variation)( (e|w|east|west|{_DEGREES}))*|mag var",
    "error": rf"((bearing|azimuth|angle) )?(std|sd|stdev|std dev|sigma|error|uncertainty)( ({_DEGREES}))*",
    "frequency": r"freq(uency)?( [kmg]?hz)?|[kmg]hz",
    "station": r"station( name| id)?|name|site|observer",
    "target": r"target|tag( id)?|animal( id)?|fox|transmitter|beacon",
}
_LETTERS = re.compile(
    rf"(({_LATITUDE}|{_LONGITUDE}) )?(hemi?|hemisphere( \w+)*|n ?(or )?s|e ?(or )?w|w ?e|north south|east west)"
    rf"|({_LATITUDE}|{_LONGITUDE}) (dir|direction|ref)|t ?m|true (or )?mag(netic)?|north ref(erence)?"
)
_ERROR_WORDS = re.compile(rf"({_DEGREES}|1|σ|1σ|sigma|sd|std|rms|optional| )*")
_BEARING_WORDS = re.compile(
    rf"({_NORTHS}|rel|relative|or|(e|east) of|from|north|n|cw|clockwise|0|359|360|to( \w+)+|measured| )*"
)
_OTHER_UNITS = re.compile(r"\b(rad|radians?|m|km|met(er|re)s|ft|utm|d?ddmm\w*|1?e[5-7])\b")
# A hyphen between two words only joins them.
_SIGNS = re.compile(r"(\+|\b(?:positive|pos|plus)\b)|−|\b(?:negative|neg|minus)\b|[(\[,;/=] *-|-(?= *([)\],;/]|$))")


class Sense(Enum):
    """What a number with no letter means in a column of coordinates."""

    USUAL = "north and east are positive"
    REVERSED = "south or west is positive"
    FAR_SIDE = "all are south, or all are west"


def name_columns(headings: list[str]) -> list[str]:
    """Each column's name, or "" for one that is not read."""
    names = [name_column(_COLUMNS, heading) for heading in headings]
    for at, heading in enumerate(headings):
        if names[at] == "bearing" and re.search(r"\brel(ative)?\b", words(heading)):
            names[at] = "angle"
        elif (names.count(names[at]) > 1 and holds_letters(heading)) or is_other_error(heading):
            names[at] = ""
    return names


def holds_letters(heading: str) -> bool:
    """Whether it is a column of hemispheres, or of T and M for true and magnetic."""
    return bool(_LETTERS.fullmatch(words(heading)))


def is_other_error(heading: str) -> bool:
    """Whether it is an error that is not in degrees, such as a position's in metres."""
    return name_column(_COLUMNS, heading) == "error" and not _ERROR_WORDS.fullmatch(_remark(heading))


def north_of(heading: str) -> str:
    """For a column of directions: "T" for true, "M" for magnetic, "TM" if each cell must say, or ""."""
    if not _BEARING_WORDS.fullmatch(_remark(heading)):
        raise ValueError(
            f"the column {heading!r} is not understood: directions must be in degrees clockwise, and "
            "headed true, magnetic or relative"
        )
    said = set(words(heading).split())
    return "T" * bool(said & {"true", "t"}) + "M" * bool(said & {"magnetic", "mag", "m"})


def sense_of(heading: str, near: str, far: str) -> Sense:
    """For a column whose hemispheres are `near` and `far`, which are north and south or east and west."""
    text = heading.lower().replace("_", " ")
    if _OTHER_UNITS.search(_remark(heading)) and "d m" not in _remark(heading):
        raise ValueError(f"the column {heading!r} must be in degrees")
    sides = {near: True, near[0]: True, far: False, far[0]: False}
    said = _remark(heading).replace("d m s", "").split()
    named = [sides[word] for word in words(text).replace("d m s", "").split() if word in sides]
    signs = [bool(sign[1]) for sign in _SIGNS.finditer(text)]
    if signs and named:
        usual = {side == sign for side, sign in zip(named, signs, strict=False)}
        if len(named) == len(signs) and len(usual) == 1:
            return Sense.USUAL if usual.pop() else Sense.REVERSED
    elif set(named) != {False}:
        return Sense.USUAL
    elif all(word in sides or re.fullmatch(f"{_DEGREES}|wgs|84|wgs84|of|greenwich", word) for word in said):
        return Sense.FAR_SIDE
    raise ValueError(f"the column {heading!r} could mean {near} or {far}: write it like '(negative for {far})'")


def _remark(heading: str) -> str:
    """The words from its first bracket on."""
    return words(re.sub(r"^[^(\[]*", "", heading))
