"""How far a run has come, and the learning rate there."""

import math
from dataclasses import dataclass
from typing import Any

from seq2seq.settings import Checked, SettingError, setting
from seq2seq.training.recipe import Recipe

FLAT = 0.3  # the share of a run before the rate starts to fall
GAIN_TO_EXTEND = 0.18  # of the validation loss. On Multi30k it is 0.15
WIND_DOWN = 0.25  # after an early stop, the rate falls to zero over this share of the steps so far


def _amount(default: float | None, help: str = "") -> Any:
    return setting(default, help, least=0, most=2**53)


@dataclass
class Progress(Checked):
    """What a checkpoint needs, beside the weights and the optimiser's moments, to go on exactly."""

    step: int = _amount(0)
    updates: int = _amount(0, "Steps that were not skipped.")
    epochs: int = _amount(0, "Finished ones.")
    batch: int = _amount(0, "The next, within its epoch.")
    batches: int = _amount(1, "In this epoch.")
    seconds: float = _amount(0.0, "In steps alone.")
    clock: float = _amount(0.0, "Seconds in all, which --max-minutes limits.")
    target_tokens: int = _amount(0)
    best: list[float] | None = setting(None, "The best validation's rank.")
    stale: int = _amount(0, "Validations since the best.")
    stalled_at: int | None = _amount(None, "The step at which patience ran out.")
    stalled_rate: float = _amount(0.0)
    logged_loss: float = _amount(0.0, "Summed since the last log record.")
    logged_tokens: int = _amount(0)
    halfway_loss: float | None = _amount(None, "On validation, half-way through the run.")
    extended: bool = setting(False, "Whether the recipe's extension has been taken.")
    bad_steps: int = _amount(0, "In a row.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.batch >= self.batches:
            raise SettingError("its next batch is past the end of the epoch")

    @property
    def loss(self) -> float | None:
        """Nats a token, since the last log record."""
        return self.logged_loss / self.logged_tokens if self.logged_tokens else None

    @property
    def epoch(self) -> float:
        return self.epochs + self.batch / self.batches


def epochs(recipe: Recipe, progress: Progress) -> float:
    return (recipe.epochs or math.inf) * ((recipe.extension or 1) if progress.extended else 1)


def may_extend(recipe: Recipe, progress: Progress) -> bool:
    return bool(recipe.epochs) and (recipe.extension or 1) > 1 and not progress.extended and not progress.stalled_at


def is_improving(progress: Progress, loss: float) -> bool:
    """Whether the second half of a run, which ends with this validation loss, gained enough to repay a longer one."""
    return progress.halfway_loss is not None and loss < (1 - GAIN_TO_EXTEND) * progress.halfway_loss


def shares_done(recipe: Recipe, progress: Progress) -> dict[str, float]:
    """How much of each limit is used up."""
    return {
        "epochs": progress.epoch / epochs(recipe, progress),
        "max_steps": progress.step / (recipe.max_steps or math.inf),
        "max_minutes": progress.clock / 60 / (recipe.max_minutes or math.inf),
    }


def _early_end(progress: Progress) -> float:
    """The last step of a run whose patience has run out."""
    return progress.stalled_at + math.ceil(WIND_DOWN * progress.stalled_at) if progress.stalled_at else math.inf


def _wound_down(progress: Progress) -> float:
    return (
        (progress.step - progress.stalled_at) / (_early_end(progress) - progress.stalled_at)
        if progress.stalled_at
        else 0.0
    )


def done(recipe: Recipe, progress: Progress) -> float:
    """From 0 to 1, by whichever limit is nearest."""
    return min(1.0, max(*shares_done(recipe, progress).values(), progress.step / _early_end(progress)))


def seconds_left(recipe: Recipe, progress: Progress, seconds_a_step: float) -> float:
    last = min(recipe.max_steps or math.inf, _early_end(progress))
    steps = min((epochs(recipe, progress) - progress.epoch) * progress.batches, last - progress.step)
    return max(0, min(steps * seconds_a_step, 60 * (recipe.max_minutes or math.inf) - progress.clock))


def learning_rate(recipe: Recipe, progress: Progress) -> float:
    def falling(share_done: float) -> float:
        if recipe.schedule == "halving":  # of 7.5 epochs: halved every half epoch after the fifth
            return 0.5 ** max(0, math.floor(15 * share_done) - 9)
        return max(0.0, min(1.0, (1 - share_done) / (1 - FLAT)))

    # The warm-up ignores the number of steps to come, so a run that ends within it begins every longer one.
    shares = shares_done(recipe, progress)
    if recipe.warmup_steps and progress.step < recipe.warmup_steps:
        factor = min((progress.step + 1) / recipe.warmup_steps, falling(shares["max_minutes"]))
    else:
        factor = falling(max(shares.values()))
    rate = (recipe.learning_rate or 0) * factor
    return min(rate, progress.stalled_rate * (1 - _wound_down(progress))) if progress.stalled_at else rate
