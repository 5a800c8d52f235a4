# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Degrees as people write them."""

import re
from collections.abc import Collection

_NUMBER = r"\d+(?:[.,]\d*)?|[.,]\d+"
_DEGREES = re.compile(
    rf"""(?P<before>[NSEW])?\s*(?P<sign>[-+−–])?\s*(?P<degrees>(?:{_NUMBER})(?:E[-+]\d+)?)
    (?:(?:\s*[°º˚\ufffd:]\s*|\s+)(?P<minutes>{_NUMBER})(?:(?:\s*['′’:]\s*|\s+)(?P<seconds>{_NUMBER}))?)?
    \s*(?:[°º˚\ufffd'′’"″”]+|DEG(?:REES)?)?\s*(?P<after>[A-Z])?""",
    re.VERBOSE,
)
_KINDS = {"latitude": ("N", "S"), "longitude": ("E", "W"), "declination": ("E", "W"), "bearing": ("T", "")}
_EXAMPLES = {"bearing": "47.5, in degrees east of true north", "declination": "-3.5 or 3.5 W"}


def parse_degrees(text: str, kind: str, letters: Collection[str] = ()) -> float:
    """A "latitude", "longitude", "declination" or "bearing", such as -3.5, 3,5 W, 3°30.0'W or W 3 30 0.

    `letters` are hemispheres that were given apart from it.
    """
    positive, negative = _KINDS[kind]
    if match := _DEGREES.fullmatch(text.strip().upper()):
        written = [match[name].replace(",", ".") for name in ("degrees", "minutes", "seconds") if match[name]]
        parts, letter = list(map(float, written)), (match["before"] or "") + (match["after"] or "")
        in_order = all(part < 60 for part in parts[1:]) and all(part.is_integer() for part in parts[:-1])
        if in_order and (not letter or (letter in (positive, negative) and not match["sign"])):
            degrees = sum(part / 60**place for place, part in enumerate(parts))
            far = match["sign"] not in (None, "+") or bool(letter and letter == negative)
            if (far and positive in letters) or (letter == positive and negative in letters):
                raise ValueError(f"the {kind} {text.strip()!r} contradicts the hemisphere beside it")
            return -degrees if far or negative in letters else degrees
    example = _EXAMPLES.get(kind, f"52.205 or 52°12.3'{positive}")
    raise ValueError(f"{text.strip()!r} is no {kind}: write it like {example}")


def parse_position(text: str, letters: Collection[str] = ()) -> tuple[float, float]:
    """A latitude and a longitude, such as "52.205, 0.119" or "52°12'18"N 0°7'8"E"."""
    for separator in (";", r",\s+", ",", r"(?<=[NSns])\s+(?=\d.*[EWew]$)|\s+(?=[EWew]\s*\d)", r"\s+"):
        if len(halves := re.split(separator, text.strip(" ()"))) == 2:
            return parse_degrees(halves[0], "latitude", letters), parse_degrees(halves[1], "longitude", letters)
    raise ValueError(f"{text!r} is no position: write its latitude and longitude like 52.205,0.119")
