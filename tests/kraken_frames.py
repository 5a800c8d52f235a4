# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Heimdall's frames, written byte by byte at the offsets of its `iq_header.h`, apart from the product's own code."""

import struct

import numpy as np

RATE, FREQUENCY, EPOCH_MS = 2_400_000, 433_800_000, 1_800_000_000_000
_FIELDS = {
    "sync": (0, "I", 0x2BF7B95A),
    "kind": (4, "I", 0),
    "channels": (28, "I", None),
    "frequency": (40, "Q", FREQUENCY),
    "adc_rate": (48, "Q", RATE),
    "rate": (56, "Q", RATE),
    "snapshots": (64, "I", None),
    "end_ms": (72, "Q", None),
    "index": (84, "I", None),
    "bits": (100, "I", 32),
    "overdrive": (104, "I", 0),
    "delay_sync": (236, "I", 1),
    "iq_sync": (240, "I", 1),
    "noise_source": (248, "I", 0),
    "version": (1020, "I", 7),
}


def frame(samples, number=0, gain=207, late_ms=0, **fields):
    """Frame `number` of a run that begins at EPOCH_MS. `fields` overrule the header's."""
    samples, header = np.asarray(samples, "<c8"), bytearray(1024)
    end_ms = EPOCH_MS + round(1000 * (number + 1) * samples.shape[1] / (fields.get("rate") or RATE)) + late_ms
    fields = {"channels": len(samples), "snapshots": samples.shape[1], "end_ms": end_ms, "index": number} | fields
    assert fields.keys() <= _FIELDS.keys()
    for name, (offset, code, default) in _FIELDS.items():
        struct.pack_into(f"<{code}", header, offset, fields.get(name, default))
    struct.pack_into(f"<{len(samples)}I", header, 108, *[gain] * len(samples))
    return bytes(header) + samples.tobytes()


def numbered(number, snapshots=2400, channels=5):
    """Samples that tell their frame, channel and place."""
    return (number * snapshots + np.arange(snapshots) + 1j * np.arange(channels)[:, None]).astype(np.complex64)


UNUSABLE = [{"kind": 3, "noise_source": 1}, {"kind": 2}, {"delay_sync": 0}, {"iq_sync": 0}, {"noise_source": 1}]
NONSENSE = [
    ({"sync": 0x50545448}, "does not begin with"),
    ({"kind": 9}, "type is 9"),
    ({"channels": 0}, "channels is 0"),
    ({"channels": 2**31}, "channels is 2147483648"),
    ({"bits": 8}, "bit depth is 8"),
    ({"rate": 0}, "sample rate is 0"),
    ({"frequency": 2**63}, "frequency is"),
    ({"end_ms": 2**63}, "time is"),
    ({"snapshots": 2**32 - 1}, "asks for 163839 MiB"),
]
