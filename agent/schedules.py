"""Values that follow the step count. Each holds its last value past its own horizon."""

from settings import Settings


def epsilon(settings: Settings, step: int) -> float:
    """The decay counts from the start of learning."""
    if step < settings.learning_starts:
        return 1.0 if settings.random_warmup else settings.epsilon_start
    progress = _progress(step - settings.learning_starts, settings.epsilon_steps)
    return _between(settings.epsilon_start, settings.epsilon_final, progress)


def learning_rate(settings: Settings, step: int) -> float:
    rate, progress = settings.learning_rate, _progress(step, settings.lr_steps)
    if settings.lr_schedule == "linear":
        return rate * _between(1, settings.lr_final_share, progress)
    if settings.lr_schedule == "exponential":
        stairs_down = int(progress * settings.lr_stairs + 1e-9)
        return float(rate * settings.lr_final_share ** (stairs_down / settings.lr_stairs))
    return rate


def per_beta(settings: Settings, step: int) -> float:
    return _between(settings.per_beta, 1, _progress(step, settings.per_beta_steps))


def crossings(period: int, before: int, after: int) -> int:
    """How many multiples of `period` lie in (before, after]. A period of 0 has none."""
    return after // period - before // period if period else 0


def _progress(step: int, horizon: int | None) -> float:
    assert horizon, "settings.resolve freezes every horizon"
    return min(1.0, step / horizon)


def _between(start: float, end: float, progress: float) -> float:
    return start * (1 - progress) + end * progress
