# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Writes samples in the formats that users bring, without the code under test."""

import json
import struct
import tarfile
import zipfile
from pathlib import Path

import h5py
import numpy as np
import scipy.io.wavfile

FREQUENCY = 433.92e6
WAVELENGTH = 299_792_458 / FREQUENCY
RATE = 250e3
BEARING = 25.0
# In SigMF's frame (ahead, left, up): four elements in a line, the first on the right.
LINE = [(0, element * WAVELENGTH / 2, 0) for element in range(4)]


def heard(points=LINE, bearing=BEARING, snapshots=512, frequency=FREQUENCY, seed=0, signal=None):
    """An emitter 100 km away, from its distance to each element. Eight bits hold the samples exactly."""
    rng = np.random.default_rng(seed)
    emitter = 1e5 * np.array([np.cos(np.radians(bearing)), -np.sin(np.radians(bearing)), 0])
    delays = np.linalg.norm(emitter - np.array(points), axis=1) / 299_792_458
    signal = np.exp(2j * np.pi * rng.random(snapshots)) if signal is None else signal
    noise = rng.standard_normal((len(points), 2 * len(signal))).view(complex)
    samples = 0.3 * np.exp(-2j * np.pi * frequency * delays)[:, None] * signal + 0.02 * noise
    return (np.round(128 * samples) / 128).astype(np.complex64)


def encode(samples, datatype="cf32_le"):
    """The interleaved bytes of (elements, n) samples."""
    kind, _, order = datatype[1:].partition("_")
    bits = int(kind[1:])
    values = np.ascontiguousarray(np.atleast_2d(samples).T, complex).view(float)
    if kind[0] != "f":
        values = (values + (kind[0] == "u")) * 2 ** (bits - 1)
    return values.astype(f"{'>' if order == 'be' else '<'}{kind[0]}{bits // 8}").tobytes()


def geometry(points=LINE):
    return {"spatial:element_geometry": [{"point": list(point)} for point in points]}


def capture(start=0, **fields):
    """Keywords are SigMF's keys, with `_` for the colon."""
    return {"core:sample_start": start, "core:frequency": FREQUENCY} | keys(fields)


def keys(fields):
    return {key if ":" in key else key.replace("_", ":", 1): value for key, value in fields.items()}


def write_raw(path, samples, datatype="cf32_le"):
    path.write_bytes(encode(samples, datatype))
    return path


def write_sigmf(stem, samples, datatype="cf32_le", captures=None, **fields):
    samples = np.atleast_2d(samples)
    stem.parent.mkdir(parents=True, exist_ok=True)
    write_raw(Path(f"{stem}.sigmf-data"), samples, datatype)
    core = {"datatype": datatype, "version": "1.2.0", "num_channels": len(samples), "sample_rate": RATE}
    document = {
        "global": {f"core:{key}": value for key, value in core.items()} | keys(fields),
        "captures": [capture(**geometry())] if captures is None else captures,
        "annotations": [],
    }
    meta = Path(f"{stem}.sigmf-meta")
    meta.write_text(json.dumps(document, indent=2, ensure_ascii=False), encoding="utf-8")
    return meta


def write_collection(stem, samples, datatype="cu8", order=None, pairs=False, folder="", captures=None):
    """One recording for each element, listed in `order`. `captures` gives an element's captures."""
    names = [f"{stem.name}-ch{element}" for element in range(len(samples))]
    for element, name in enumerate(names):
        own = captures(element) if captures else [capture()]
        place = {"spatial:channel_index": element, "spatial:num_elements": len(names)}
        write_sigmf(stem.parent / folder.format(name) / name, samples[element], datatype, own, **place)
    listed = [names[element] for element in order or range(len(names))]
    streams = [[name, "0" * 128] if pairs else {"name": name, "hash": "0" * 128} for name in listed]
    path = Path(f"{stem}.sigmf-collection")
    document = {"collection": {"core:version": "1.2.0", "core:streams": streams} | geometry()}
    path.write_text(json.dumps(document, indent=2, ensure_ascii=False), encoding="utf-8")
    return path


def pack(folder, archive):
    """Everything in `folder`, as the kind of archive that the name says."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    if archive.suffix == ".zip":
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as packed:
            for file in files:
                packed.write(file, file.relative_to(folder))
    else:
        with tarfile.open(archive, "w" if archive.suffix == ".sigmf" else f"w:{archive.suffix[1:]}") as packed:
            for file in files:
                packed.add(file, f"./{file.relative_to(folder)}")
    return archive


def write_wav(path, samples, datatype="ci16_le"):
    """SciPy writes all but 24 bits, which come with the extensible header and a chunk of odd length."""
    channels = 2 * len(np.atleast_2d(samples))
    if datatype != "ci24_le":
        dtype = {"cu8": "u1", "ci16_le": "<i2", "ci32_le": "<i4", "cf32_le": "<f4", "cf64_le": "<f8"}[datatype]
        scipy.io.wavfile.write(path, int(RATE), np.frombuffer(encode(samples, datatype), dtype).reshape(-1, channels))
        return path
    data = np.frombuffer(encode(samples, "ci32_le"), "u1").reshape(-1, 4)[:, 1:].tobytes()
    header = struct.pack(
        "<HHIIHHHHI", 0xFFFE, channels, int(RATE), int(RATE) * 3 * channels, 3 * channels, 24, 22, 24, 0
    )
    chunks = {b"auxi": b"odd", b"fmt ": header + bytes.fromhex("0100000000001000800000aa00389b71"), b"data": data}
    body = b"".join(name + struct.pack("<I", len(c)) + c + bytes(len(c) % 2) for name, c in chunks.items())
    path.write_bytes(b"RIFF" + struct.pack("<I", len(body) + 4) + b"WAVE" + body)
    return path


def write_npy(path, samples):
    np.save(path, samples)
    return path


def write_mat(path, **variables):
    scipy.io.savemat(path, variables)
    return path


def write_mat73(path, **variables):
    """As MATLAB lays it out: a header block, axes reversed, a dict as a struct and a list as a cell."""

    def store(group, name, value):
        if isinstance(value, dict):
            node = group.create_group(name)
            for field, inner in value.items():
                store(node, field, inner)
        elif isinstance(value, list):
            kept = group.file.require_group("#refs#")
            references = [store(kept, str(len(kept)), inner).ref for inner in value]
            node = group.create_dataset(name, data=np.array(references, h5py.ref_dtype)[:, None])
        else:
            values = np.ascontiguousarray(np.atleast_2d(value).T)
            if values.dtype.kind == "c":
                values = values.view([("real", values.real.dtype), ("imag", values.real.dtype)])
            node = group.create_dataset(name, data=values, compression="gzip")
        node.attrs["MATLAB_class"] = np.bytes_({dict: "struct", list: "cell"}.get(type(value), "single"))
        return node

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            store(file, name, value)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    return path


def write_hdf5(path, samples):
    with h5py.File(path, "w") as file:
        file["run/rx"], file["run/rate"] = samples, RATE
    return path


def write_npz(path, **arrays):
    np.savez_compressed(path, **arrays)
    return path


def _each(write, folder, suffix, samples, *arguments):
    return [write(folder / f"ch{element}{suffix}", row, *arguments) for element, row in enumerate(samples)]


def _archived(write, suffix, **options):
    def archive(folder, samples):
        write(folder / "inner" / "x", samples, **options)
        return [pack(folder / "inner", folder / f"x{suffix}")]

    return archive


FORMATS = {
    "raw": lambda at, x: [write_raw(at / "x.dat", x)],
    "raw ci16": lambda at, x: [write_raw(at / "x.sc16", x, "ci16_le")],
    "raw ci8": lambda at, x: [write_raw(at / "x.CS8", x, "ci8")],
    "raw files": lambda at, x: _each(write_raw, at, ".cfile", x),
    "rtl_sdr files": lambda at, x: _each(write_raw, at, ".cu8", x, "cu8"),
    "npy": lambda at, x: [write_npy(at / "x.npy", x)],
    "npy by column": lambda at, x: [write_npy(at / "x.npy", np.asfortranarray(x))],
    "npy big-endian": lambda at, x: [write_npy(at / "x.npy", x.astype(">c8"))],
    "npy files": lambda at, x: _each(write_npy, at, ".npy", x),
    "mat": lambda at, x: [write_mat(at / "x.mat", rx=x, fs=RATE, note="text")],
    "mat transposed": lambda at, x: [write_mat(at / "x.mat", rx=x.T)],
    "mat struct": lambda at, x: [write_mat(at / "x.mat", run={"fs": RATE, "radio": {"rx": x}})],
    "mat v7.3": lambda at, x: [write_mat73(at / "x.mat", rx=x.T, fs=RATE)],
    "mat v7.3 struct": lambda at, x: [write_mat73(at / "x.mat", run={"fs": RATE, "rx": [x]})],
    "hdf5": lambda at, x: [write_hdf5(at / "x.h5", x)],
    "npz": lambda at, x: [write_npz(at / "x.npz", rx=x, fs=RATE, notes={"gain": 3})],
    "wav": lambda at, x: [write_wav(at / "x.WAV", x)],
    "wav files": lambda at, x: _each(write_wav, at, ".wav", x),
    "sigmf": lambda at, x: [write_sigmf(at / "Café roof 1.5 m", x, "ci16_be")],
    "sigmf files": lambda at, x: _each(write_sigmf, at, "", x),
    "sigmf collection": lambda at, x: [write_collection(at / "Café roof", x)],
    "sigmf archive": _archived(write_sigmf, ".sigmf"),
    "sigmf archived collection": _archived(write_collection, ".sigmf", folder="{}"),
    "sigmf gzip": _archived(write_collection, ".sigmf.gz", folder="deep/er/still/{}"),
    "sigmf xz": _archived(write_sigmf, ".sigmf.xz"),
    "sigmf zip": _archived(write_collection, ".sigmf.zip", pairs=True),
}
"""Each writes (4, n) samples into a folder, and gives the paths that a user would name."""
