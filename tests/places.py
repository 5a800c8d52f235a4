# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Drives and stations with known truth, for the tests of positions and fixes."""

from datetime import datetime, timezone
from functools import reduce

import numpy as np
from gnuradio.sbldoa.core.location.geodesy import destination, geodesic

HOME = (48.2, -11.6)
NOON = datetime(2027, 1, 31, 12, tzinfo=timezone.utc).timestamp()


def place(east, north, origin=HOME):
    """(latitude, longitude) of points so many metres from the origin."""
    return destination(origin, np.degrees(np.arctan2(east, north)), np.hypot(east, north))


def metres_off(fix, truth):
    return geodesic((fix.latitude, fix.longitude), truth)[2]


def holds(fix, truth):
    """Whether the truth lies within the fix's ellipse."""
    course, _, metres = geodesic((fix.latitude, fix.longitude), truth)
    turn = np.radians(course - fix.major_bearing)
    return metres * np.hypot(np.cos(turn) / fix.major_m, np.sin(turn) / fix.minor_m) < 1


def sentence(body):
    return f"${body}*{reduce(lambda total, byte: total ^ byte, body.encode(), 0):02X}\r\n"


def nmea(time, latitude, longitude, speed, course):
    """A receiver's GGA and RMC sentences for one moment."""
    moment = datetime.fromtimestamp(time, timezone.utc)
    north, east = (
        f"{int(abs(value)):0{width}d}{abs(value) % 1 * 60:08.5f},{letters[int(value < 0)]}"
        for value, width, letters in ((latitude, 2, "NS"), (longitude, 3, "EW"))
    )
    clock = f"{moment:%H%M%S.%f}"[:-4]
    return sentence(f"GPGGA,{clock},{north},{east},1,08,0.9,45.4,M,46.9,M,,") + sentence(
        f"GPRMC,{clock},A,{north},{east},{speed * 3600 / 1852:.2f},{course:.1f},{moment:%d%m%y},,"
    )


def gpx(times, latitudes, longitudes):
    points = "".join(
        f'<trkpt lat="{latitude}" lon="{longitude}"><ele>4</ele>'
        f"<time>{datetime.fromtimestamp(time, timezone.utc):%Y-%m-%dT%H:%M:%S.%fZ}</time></trkpt>\n"
        for time, latitude, longitude in zip(times, latitudes, longitudes, strict=True)
    )
    return f'<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1"><trk><trkseg>{points}</trkseg></trk></gpx>'
