# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a station has heard, and what its user has named, in an SQLite file that outlasts a power cut."""

from .database import is_database
from .rows import Transmission
from .store import Store

__all__ = ["Store", "Transmission", "is_database"]
