import pytest

from agent.algorithms.schedules import Schedules
from agent.networks.averaging import Averaging
from settings import pick
from tests.helpers import resolve


def test_epsilon_decays_from_the_start_of_learning_and_then_holds():
    s = resolve(dict(learning_starts=100, epsilon_steps=200, epsilon_final=0.2))
    values = [pick(Schedules, s).epsilon(step) for step in (0, 100, 200, 300, 10**9)]
    assert values == pytest.approx([1, 1, 0.6, 0.2, 0.2])


@pytest.mark.parametrize(
    ("schedule", "rates"),
    [
        ("constant", [8, 8, 8, 8, 8]),
        ("linear", [8, 5.06, 5, 2, 2]),
        ("exponential", [8, 8, 4, 2, 2]),
    ],
)
def test_learning_rate_schedules(schedule, rates):
    flags = dict(learning_rate=8, lr_steps=100, lr_final_share=0.25, lr_stairs=2)
    s = resolve(flags | {"lr_schedule": schedule})
    assert [pick(Schedules, s).rate(t) for t in (0, 49, 50, 100, 999)] == pytest.approx(rates)


def test_beta_rises_to_one_over_the_first_budget():
    s = resolve({"preset": "prioritized", "steps": 1000})
    assert [pick(Schedules, s).beta(t) for t in (0, 500, 5000)] == pytest.approx([0.4, 0.7, 1])


def test_a_value_with_an_end_moves_over_the_learning_rates_schedule():
    schedules = pick(Schedules, resolve(dict(lr_schedule="linear", lr_steps=100)))
    assert [schedules.moving(0.9, 0.5, t) for t in (0, 25, 500)] == pytest.approx([0.9, 0.8, 0.5])
    assert {schedules.moving(0.2, None, t) for t in (0, 25, 500)} == {0.2}


def test_noisy_layers_take_the_place_of_epsilon_once_learning_starts():
    schedules = pick(Schedules, resolve(dict(noisy=True, learning_starts=10)))
    assert [schedules.epsilon(step) for step in (9, 10, 10**9)] == [1, 0, 0]


def test_the_power_schedule_on_paper():
    flags = dict(learning_rate=8, lr_schedule="power", lr_steps=100, lr_power=0.5)
    schedules = pick(Schedules, resolve(flags))
    assert [schedules.rate(t) for t in (0, 300, 1500)] == pytest.approx([8, 4, 2])
    assert [schedules.moving(1, 0.6, t) for t in (0, 300, 1500)] == pytest.approx([1, 0.8, 0.7])


def test_the_average_of_the_weights_lags_by_its_share_of_the_run():
    averaging, age = Averaging(ema_decay=0, ema_share=0.04), 0
    for update in range(1, 20_001):
        age = (age + 1) * (1 - averaging.share_at(update))
        assert update not in (500, 4000, 20_000) or age / update == pytest.approx(0.04, rel=0.15)
