import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from shallowlib import structure
from shallowlib.structure import linear, patterns
from shallowlib.structure.modes import half_times

PURE = patterns.cosines(patterns.PURE_COSINES)
MODES = structure.input_output_modes(PURE, range(4))
SUMS = patterns.cosines(patterns.SUMS_OF_COSINES)


def train_aligned(lr, steps):
    return structure.train_linear_cnn(
        PURE, range(4), lr=lr, steps=steps, start=linear.aligned_start(MODES, 1e-3)
    )


@given(st.integers(2, 5), st.integers(0, 1000))
def test_the_fourier_transform_diagonalises_a_convolution(n, seed):
    kernel = np.random.default_rng(seed).normal(size=(n, n))
    matrix, q = linear.convolution_matrix(kernel), linear.fourier_matrix(n)
    for i, j, u, v in np.ndindex(n, n, n, n):
        assert matrix[i * n + j, u * n + v] == kernel[(i - u) % n, (j - v) % n]
    np.testing.assert_allclose(q @ matrix @ q.conj().T, np.diag(n * q @ kernel.ravel()), atol=1e-12)


@given(st.integers(0, 1000))
def test_least_squares_has_learned_every_mode(seed):
    x, labels = np.random.default_rng(seed).normal(size=(30, 7)), np.arange(30) % 4
    x -= x.mean(0)
    y, modes = np.eye(4)[labels], structure.input_output_modes(x, labels)
    assert len(modes.s) == 3  # centring removes one
    np.testing.assert_allclose(modes.u * modes.s @ modes.v.T, y.T @ x / 30, atol=1e-12)
    outputs = x @ np.linalg.lstsq(x, y, rcond=None)[0]
    np.testing.assert_allclose(
        structure.effective_singular_values(modes, x, outputs), np.diag(modes.s), atol=1e-12
    )


@pytest.mark.parametrize("n", [4, 5])
def test_training_matches_autograd_on_the_full_matrix(n):
    rng, labels = np.random.default_rng(0), np.array([0, 1, 2, 0, 1, 0, 0])
    images, start = rng.normal(size=(7, n, n)), linear.random_start(((n, n), (3, n * n)), 0.1, 0)
    found = structure.train_linear_cnn(images, labels, lr=0.02, steps=5, start=start)
    kernel, readout = (torch.tensor(part, requires_grad=True) for part in start)
    index, x = linear.convolution_matrix(np.arange(n * n).reshape(n, n)), torch.tensor(images).flatten(1)
    for step in range(6):
        outputs = x @ kernel.flatten()[index].T @ readout.T
        loss = ((outputs - torch.eye(3)[labels]) ** 2).sum(1).mean() / 2
        assert found.loss[step] == pytest.approx(loss.item(), abs=1e-12)
        np.testing.assert_allclose(found.kernels[step], kernel.detach(), atol=1e-12)
        expected = structure.effective_singular_values(found.modes, x, outputs)
        np.testing.assert_allclose(found.effective[step], expected, atol=1e-12)
        for weight, gradient in zip(
            (kernel, readout), torch.autograd.grad(loss, (kernel, readout)), strict=True
        ):
            weight.data -= 0.02 * gradient


def test_pure_cosines_follow_the_exact_law():
    found, gains = train_aligned(1e-3, 1000), linear.gains(MODES)
    np.testing.assert_allclose(MODES.s, [4, 2.828, 1.697, 0.849], atol=5e-4)
    np.testing.assert_allclose(gains, [16, *[16 / 2**0.5] * 3])
    law = linear.closed_form(MODES, gains, 1e-3, lr=1e-3, steps=1000)
    np.testing.assert_allclose(found.effective, law[:, None] * np.eye(4), rtol=0, atol=1e-10)
    assert half_times(found.a, MODES.s).tolist() == [67, 142, 249, 532]


def test_a_dense_network_follows_the_same_law_without_the_gain():
    a, _ = linear.train_dense(PURE, linear.aligned_start(MODES, 1e-3, dense=True), lr=1e-3, steps=8000)
    np.testing.assert_allclose(a, linear.closed_form(MODES, 1, 1e-3, lr=1e-3, steps=8000), rtol=0, atol=1e-10)
    assert half_times(a, MODES.s).tolist() == [1383, 2016, 3509, 7424]


def test_the_sigmoids_error_is_five_percent_and_halves_with_the_rate():
    def error(lr):
        sigmoid = linear.closed_form(MODES, linear.gains(MODES), 1e-3, lr=lr, steps=1500, exact=False)
        return (abs(train_aligned(lr, 1500).a - sigmoid) / MODES.s).max()

    assert 0.04 < error(1e-3) < 0.055
    assert error(5e-4) / error(1e-3) == pytest.approx(0.5, abs=0.02)


def test_each_frequency_of_a_mode_grows_at_its_own_rate():
    modes = structure.input_output_modes(SUMS, range(2))
    rng = np.random.default_rng(0)
    # Aligned and balanced: each frequency equally strong in both layers, whatever that strength is.
    parts = [
        patterns.cosines([{wave: rng.uniform(1e-4, 2e-4) for wave in waves}])[0]
        for waves in patterns.SUMS_OF_COSINES
    ]
    start = sum(parts), np.reshape(parts, (2, -1))
    found = structure.train_linear_cnn(SUMS, range(2), lr=1e-3, steps=300, start=start)
    spectra = abs(np.fft.fft2(found.kernels, norm="ortho"))
    for mode, waves in enumerate(patterns.SUMS_OF_COSINES):
        data = abs(np.fft.fft2(modes.v[:, mode].reshape(16, 16), norm="ortho"))
        for f, g in waves:
            factor = 1 + 1e-3 * 16 * data[f, g] * (modes.s[mode] - found.a[:-1, mode])
            np.testing.assert_allclose(spectra[1:, f, g], spectra[:-1, f, g] * factor, rtol=1e-8)


def test_the_kernel_keeps_the_dominant_frequency_when_it_starts_small():
    def shares(scale):
        runs = [
            structure.train_linear_cnn(SUMS, [0, 1], lr=1e-3, steps=600, scale=scale, seed=s)
            for s in range(20)
        ]
        assert all(abs(run.a[-1] / run.modes.s - 1).max() < 0.01 for run in runs)
        return np.median([patterns.frequency_shares(run.kernels[-1])[:, 0] for run in runs], axis=0)

    assert (shares(1e-5) > 0.95).all()
    assert shares(1e-2) == pytest.approx([0.8, 0.8], abs=0.12)


def test_a_dense_network_keeps_the_datas_share():
    start = linear.random_start(((256, 256), (2, 256)), 1e-5, 0)
    _, first_layer = linear.train_dense(SUMS, start, lr=0.01, steps=1000)
    assert patterns.frequency_shares(first_layer)[:, 0] == pytest.approx([1 / 1.65] * 2, abs=1e-3)


def test_shapes_are_learned_in_stages():
    found = structure.train_linear_cnn(patterns.geometric_shapes(), range(4), lr=2e-3, steps=6000)
    np.testing.assert_allclose(found.modes.s, [4.559, 1.303, 0.830, 0.575], atol=5e-4)
    np.testing.assert_allclose(half_times(found.a, found.modes.s), [100, 850, 2000, 2650], rtol=0.2)
    np.testing.assert_allclose(found.effective[-1], np.diag(found.modes.s), rtol=0, atol=1e-4)


def test_the_field_matrix_is_the_networks_outputs():
    shapes, start = patterns.geometric_shapes(), linear.random_start(((16, 16), (4, 256)), 0.1, 0)
    found = structure.train_linear_cnn(shapes, range(4), lr=1e-6, steps=1, start=start)
    outputs = shapes.reshape(4, -1) @ linear.convolution_matrix(start[0]).T @ start[1].T
    np.testing.assert_allclose(linear.field_matrix(found, 0), outputs, atol=1e-10)


def test_a_mode_that_is_never_half_learned_has_no_time():
    times = half_times(np.array([[0, 0], [0.6, 0.1]]), np.ones(2), np.array([0, 50]))
    np.testing.assert_array_equal(times, [50, np.nan])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "options, message",
    [
        ({"lr": 5}, "diverged"),
        ({"lr": "1e-3"}, "lr must be a number"),
        ({"steps": 10**12}, "fewer steps"),
        ({"start": (np.ones((3, 3)), np.ones((4, 256)))}, "kernel of shape"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        structure.train_linear_cnn(PURE, range(4), **{"lr": 1e-3, "steps": 100} | options)
