# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
"""Where the figure of a --plot option goes."""

from pathlib import Path
from typing import Any

from ...io.plots import plt
from ...io.safe_writing import check_writable


class FigureFile:
    """A picture at `path` or, if that is None, a window. Making one checks that it can be had, before the work."""

    def __init__(self, path: Path | None, overwrite: bool) -> None:
        from matplotlib.backend_bases import FigureCanvasBase

        self._path, self._overwrite = path, overwrite
        if path is not None:
            if path.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
                raise ValueError(f"--plot takes a picture's name, such as plot.png, .svg or .pdf, not {path}")
            check_writable(path, overwrite)
            plt.switch_backend("agg")
        elif plt.get_backend().lower() == "agg":
            raise ValueError("there is no screen for the plot: give a file name, as in --plot plot.png")

    def finish(self, figure: Any) -> None:
        if self._path is None:
            plt.show()
        else:
            with self._path.open("wb" if self._overwrite else "xb") as file:
                figure.savefig(file, format=self._path.suffix[1:].lower())
        plt.close(figure)
