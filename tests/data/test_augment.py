import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from shallowlib.data.augment import augment, draw_epoch, scale


def one_pixel_at_a_time(image, top, left, flip):
    image = image.numpy() / 255 * 2 - 1
    image = image[:, ::-1] if flip else image
    height, width, _ = image.shape
    result = np.zeros_like(image)
    for y in range(height):
        for x in range(width):
            if 0 <= y + top - 4 < height and 0 <= x + left - 4 < width:
                result[y, x] = image[y + top - 4, x + left - 4]
    return result.transpose(2, 0, 1)


@given(st.integers(0, 1000))
def test_a_batch_is_each_image_flipped_and_shifted_over_grey(seed):
    images = torch.from_numpy(np.random.default_rng(seed).integers(256, size=(7, 9, 11, 3), dtype=np.uint8))
    draws = draw_epoch(7, seed)[:5]
    expected = [one_pixel_at_a_time(images[index], *rest) for index, *rest in draws.tolist()]
    batch = augment(images, draws)
    np.testing.assert_allclose(batch, expected, atol=1e-6)
    assert batch.is_contiguous(memory_format=torch.channels_last)


def test_an_epoch_shows_each_image_once_and_uses_every_shift():
    draws = draw_epoch(5000, 3, 0, 1)
    assert sorted(draws[:, 0].tolist()) == list(range(5000))
    assert len(draws[:, 1:].unique(dim=0)) == 9 * 9 * 2
    assert draws.equal(draw_epoch(5000, 3, 0, 1))
    assert not any(draws.equal(draw_epoch(5000, *key)) for key in [(4, 0, 1), (3, 1, 1), (3, 0, 2)])


def test_pixels_span_minus_one_to_one():
    assert scale(torch.tensor([0, 255, 51], dtype=torch.uint8).view(1, 1, 1, 3)).flatten().tolist() == [
        -1,
        1,
        np.float32(-0.6),
    ]
