import pytest

from agent.training.schedules import Schedules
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
    assert [pick(Schedules, s).now(t, t + 1).per_beta for t in (0, 500, 5000)] == pytest.approx(
        [0.4, 0.7, 1]
    )


def test_lambda_and_advantage_learning_move_with_the_learning_rate():
    flags = dict(q_lambda=0.9, q_lambda_final=0.5, advantage_learning=0.2, steps=100)
    nows = [pick(Schedules, resolve(flags)).now(t, t + 1) for t in (0, 25, 500)]
    assert [now.q_lambda for now in nows] == pytest.approx([0.9, 0.8, 0.5])
    assert {now.advantage_learning for now in nows} == {0.2}, "a flag alone means a constant"


def test_penalties_rise_to_their_full_weight_and_stay_there():
    schedules = pick(Schedules, resolve(dict(penalty_weight=0.2, penalty_steps=100)))
    weights = [schedules.now(t, t + 1).penalty_weight for t in (0, 25, 100, 10**9)]
    assert weights == pytest.approx([0.2, 0.4, 1, 1])


@pytest.mark.parametrize(("steps", "last"), [(100_000, 0.3), (400_000, 0.3), (10**9, 0.6)])
def test_the_default_recipes_lambda_falls_over_the_whole_of_any_budget(steps, last):
    schedules = pick(Schedules, resolve({"env": "Breakout", "steps": steps}))
    lambdas = [schedules.now(step, step + 1).q_lambda for step in (0, steps // 2, steps)]
    assert lambdas == pytest.approx([0.9, (0.9 + last) / 2, last], abs=1e-4)
