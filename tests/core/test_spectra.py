# Copyright 2027 The gr-sbldoa authors
# SPDX-License-Identifier: GPL-3.0-or-later
import numpy as np
import pytest
from gnuradio import sbldoa
from gnuradio.sbldoa.io.plots import plt
from gnuradio.sbldoa.simulation import Scene, simulate

from receivers import GAINS, noise
from sites import AROUND, CIRCLE, heard, site_response

pytestmark = pytest.mark.filterwarnings("error")


def peak_near(spectra, curve, bearing):
    """Its bearing and its height."""
    place = np.where(abs(spectra.angles - bearing) < 10, curve, -np.inf).argmax()
    return spectra.angles[place], curve[place]


@pytest.mark.parametrize("array", [sbldoa.Array.linear(8), sbldoa.Array.circular(9, 0.7)], ids=["line", "circle"])
def test_every_spectrum_peaks_at_the_emitters_and_three_give_their_powers(array):
    rng = np.random.default_rng(0)
    samples = array.steering([-30, 40]) * [10, 7] @ noise(rng, 2, 4096) + noise(rng, array.elements, 4096) + 50
    spectra = sbldoa.spatial_spectra(samples, array)
    for bearing, power in ((-30, 20), (40, 16.9)):
        for curve, degrees in ((spectra.sbl, 0.3), (spectra.capon, 0.3), (spectra.bartlett, 4)):  # sidelobes pull it
            found, height = peak_near(spectra, curve, bearing)
            assert (found, height) == (pytest.approx(bearing, abs=degrees), pytest.approx(power, abs=1.5))
        assert peak_near(spectra, spectra.music, bearing)[0] == pytest.approx(bearing, abs=0.3)
    assert np.median(spectra.sbl) == pytest.approx(spectra.capon.min(), abs=1)


def test_the_solvers_spectrum_shows_a_reflection():
    array, rng = sbldoa.Array.linear(8), np.random.default_rng(0)
    samples = np.outer(array.steering([-20, 25]) @ [10, 5j], noise(rng, 1024)) + noise(rng, 8, 1024)
    spectra = sbldoa.spatial_spectra(samples, array)
    assert peak_near(spectra, spectra.sbl, 25) == pytest.approx((25, 14), abs=0.6)


def test_the_classical_spectra_follow_a_measured_array_stated_antennas_and_taps():
    rng, dipoles = np.random.default_rng(0), CIRCLE.with_antennas("dipoles")
    coupled = Scene(sbldoa.Array.linear(8, coupling_taps=1), [33], coupling=[0.5 + 0.3j], alpha=2, gsnr_db=30)
    for array, samples in (
        (sbldoa.array_from_table(CIRCLE, AROUND, site_response(CIRCLE, AROUND)), heard(rng, CIRCLE, 33)),
        (dipoles, dipoles.response([33]) * noise(rng, 512) + 0.03 * noise(rng, 5, 512)),
        (coupled.array, simulate(coupled, 512, seed=1).samples),
    ):
        spectra = sbldoa.spatial_spectra(samples, array, 1)
        for curve in (spectra.capon, spectra.music):
            assert spectra.angles[curve.argmax()] == pytest.approx(33, abs=0.3)


def test_a_calibration_is_applied():
    array, rng = sbldoa.Array.linear(4), np.random.default_rng(0)
    samples = GAINS[:, None] * (array.steering([20]) * noise(rng, 512) + 0.1 * noise(rng, 4, 512))
    spectra = sbldoa.spatial_spectra(samples, array, step=1, calibration=sbldoa.Calibration(GAINS))
    assert {spectra.angles[curve.argmax()] for curve in spectra[1:5]} == {20}


@pytest.mark.parametrize("fill", [0, np.nan, 1e-200, 1e30])
@pytest.mark.parametrize("snapshots", [1, 50])
def test_any_samples_give_finite_spectra(fill, snapshots):
    spectra = sbldoa.spatial_spectra(fill * noise(np.random.default_rng(0), 4, snapshots), sbldoa.Array.linear(4))
    assert np.isfinite(spectra[:5]).all()


def test_one_call_plots_them_together():
    figure = sbldoa.plot_spectra(heard(np.random.default_rng(0), CIRCLE, 33), CIRCLE)
    lines = figure.axes[0].get_lines()
    assert [(line.get_label(), line.get_ydata().max()) for line in lines] == [
        (name, 0) for name in ("Bartlett", "Capon", "MUSIC", "SBL")
    ]
    plt.close(figure)
