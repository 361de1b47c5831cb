import pytest

from agent.sweep.grid import parse_axes
from settings import SPECS, UsageError
from utils.cli.values import parse_value


@pytest.mark.parametrize(
    ("flag", "advice"),
    [
        ("checkpoint_seconds=5m", "write 300 for 5 minutes"),
        ("checkpoint_seconds=30 secs", "write 30 for 30 seconds"),
        ("checkpoint_seconds=1k", "write a plain number"),
        ("checkpoint_seconds=500ms", "write a plain number"),
        ("checkpoint_seconds=1.800", "write 1800 or 1.8"),
        ("max_minutes=55M", "write 55 for 55 minutes"),
        ("max_minutes=1.5h", "write 90 for 1.5 hours"),
        ("learning_rate=1m", "write 0.001 or 1000000"),
        ("target_score=10k", "write 10000"),
        ("target_score=-10.000", "write -10000 or -10"),
        ("steps=100.000", "write 100000 or 100"),
        ("steps=2.500", "write 2500"),
        ("steps=1.000.000", "write 1000000"),
    ],
)
def test_an_ambiguous_number_is_refused_with_how_to_write_it(cli, tmp_path, flag, advice):
    (tmp_path / "flags").write_text(f"--{flag}\n")
    assert cli.refused([f"--{flag}"]).endswith(advice)
    assert advice in cli.refused([f"--flagfile={tmp_path / 'flags'}"])


@pytest.mark.parametrize(
    ("axis", "advice"),
    [("steps=50k,100.000", "write 100000"), ("checkpoint_seconds=1m,5m", "write 60"),
     ("learning_starts=1,000", "comma"), ("discount=0,099", "comma")],
)  # fmt: skip
def test_so_is_one_in_a_sweep(axis, advice):
    with pytest.raises(UsageError, match=advice):
        parse_axes(axis)


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [("steps", "1.250M", 1_250_000), ("steps", "100000.0", 100_000), ("steps", "1.000e3", 1000),
     ("discount", "0.990", 0.99), ("discount", "1.000", 1), ("huber_delta", "1.234", 1.234),
     ("max_minutes", "1e2", 100), ("max_minutes", "0.500", 0.5), ("seed", "007", 7)],
)  # fmt: skip
def test_a_number_with_one_reading_is_taken(name, text, value):
    assert parse_value(name, text) == value


def test_no_duration_and_no_real_number_takes_k_or_m():
    for spec in SPECS.values():
        if spec.kind is float or spec.unit in ("seconds", "minutes"):
            for text in ("0k", "0m"):
                with pytest.raises(UsageError, match="write"):
                    parse_value(spec.name, text)
