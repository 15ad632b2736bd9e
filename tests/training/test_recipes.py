import pytest
from hypothesis import given
from hypothesis import strategies as st

from shallowlib.runs.spec import Spec
from shallowlib.training.recipes import make_recipe


@pytest.mark.parametrize(
    ("arch", "d", "epoch", "rate"),
    [
        ("lenet3", 6, 9, 0.021),
        ("lenet3", 6, 10, 0.021 * 0.8),
        ("lenet3", 6, 119, 0.021 * 0.8**11),
        ("lenet3", 6, 120, 0.021 * 0.8**11 * 0.7),
        ("lenet3", 3, 239, 0.016 * 0.85**11 * 0.75**12),
        ("vgg5", 8, 159, 2e-3 * 0.65**7),
        ("vgg16", 16, 299, 3e-3 * 0.65**7 * 0.55**7),
    ],
)
def test_the_papers_decay(arch, d, epoch, rate):
    assert make_recipe(arch, d, "paper").network.rate(epoch) == pytest.approx(rate)


def test_the_probes_recipe():
    probe = make_recipe("vgg16", 8, "paper").probe
    assert (probe.epochs, probe.momentum, probe.weight_decay) == (200, 0.975, 1.5e-3)
    assert probe.rate(199) == pytest.approx(0.004 * 0.65**9)
    assert make_recipe("lenet3", 6, "paper").probe is None
    assert [make_recipe("vgg5", 8, schedule).probe.epochs for schedule in ("short", "smoke")] == [20, 1]


@given(st.sampled_from([("lenet3", 1), ("vgg5", 10), ("vgg16", 10)]), st.integers(1, 100), st.integers(0, 23))
def test_short_is_the_papers_decay_in_a_tenth_of_the_epochs(family, d, epoch):
    arch, boost = family
    short, paper = (make_recipe(arch, d, schedule).network for schedule in ("short", "paper"))
    assert short.epochs * 10 == paper.epochs
    assert short.rate(epoch) == pytest.approx(boost * paper.rate(10 * epoch))


@pytest.mark.parametrize(("d", "nearest"), [(1, 3), (4, 3), (5, 6), (27, 18), (28, 42), (500, 42)])
def test_another_width_takes_the_nearest_row_by_ratio(d, nearest):
    assert make_recipe("lenet3", d, "paper").table_d == nearest


def test_an_override_that_changes_nothing_is_the_same_run():
    assert Spec.of("vgg5", 8, epochs=30, lr=0.02, probe_epochs=20, validation=0, precision="auto") == Spec.of(
        "vgg5", 8
    )
    assert Spec.of("lenet3", 6, lr=1, epochs=2) == Spec.of("lenet3", 6, epochs=2, lr=1.0)
    assert Spec.of("lenet3", 6, untrained=True, probe_epochs=2).variant == "probe_epochs=2,untrained"


def test_a_runs_name_stays_what_it_is_in_stored_records():
    assert (
        Spec.of("lenet3", 6).folder_name("cifar100", "df4a1f6d5fa6d191")
        == "lenet3-d6-seed0-short-cifar100-e39d11d6"
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"schedule": "long"}, "Unknown schedule 'long'; choose one of paper, short, smoke"),
        ({"epoch": 3}, "did you mean 'epochs'"),
        ({"epochs": 0}, "epochs must be"),
        ({"lr": float("inf")}, "lr must be"),
        ({"validation": 20}, "below 1"),
        ({"output_bias": "false"}, "True or False"),
        ({"seed": -1}, "seed must be"),
        ({"probe_epochs": 3}, "without a probe"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        Spec.of("lenet3", 6, **options)
