"""GRPO through TRL, as RLCR ran it: no KL term, and no division by the group's deviation."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from trl import GRPOConfig, GRPOTrainer

from items.errors import InputError
from model_runs.training.folder import Folder, Log, Watcher
from model_runs.training.problems import Problem
from model_runs.training.recipe import Recipe
from model_runs.training.rewards import reward_function
from model_runs.training.trainers import (
    adapter,
    common_settings,
    dataset,
    load,
    save_checkpoint_as_model,
    save_model,
    watch,
)


def configure(recipe: Recipe, folder: Folder, steps: int, save_every: int) -> Any:
    # The record and the checkpoints would be untrue if --trl could change these.
    fixed = {
        "output_dir": str(folder.checkpoints),
        "max_steps": max(steps, 1),
        "save_steps": save_every,
        "num_generations": recipe.group_size,
        "max_completion_length": recipe.max_tokens,
        "temperature": recipe.temperature,
        "learning_rate": recipe.rate,
        "seed": recipe.seed,
    }
    defaults = common_settings(recipe, folder.checkpoints) | {
        "per_device_train_batch_size": recipe.group_size,
        "gradient_accumulation_steps": recipe.problems_per_step,
        "beta": 0.0,
        "scale_rewards": "none",
        "lr_scheduler_type": "constant",  # so that more steps can be added later
        "save_total_limit": 2,
    }
    known = {field.name: field.default for field in fields(GRPOConfig) if field.init}
    for name, value in recipe.trl.items():
        if name in fixed:
            raise InputError(f"--trl cannot set {name}: `yoked train` has its own option for it.")
        if name not in known:
            raise InputError(f"--trl: TRL's GRPOConfig has no setting “{name}”.")
        if isinstance(known[name], int | float) and not isinstance(value, int | float):
            raise InputError(f"--trl: {name} takes a value like {known[name]}, not “{value}”.")
    try:
        return GRPOConfig(**(defaults | recipe.trl | fixed))
    except (ValueError, TypeError) as error:
        raise InputError(f"TRL refuses these settings: {error}") from error


def problems_per_step(config: Any) -> int:
    """Over all processes."""
    return int(config.generation_batch_size // config.num_generations)


def train(
    recipe: Recipe, config: Any, problems: Sequence[Problem], folder: Folder, watcher: Watcher
) -> Log:
    """Go on from the last checkpoint, save the model, and return the log of every step."""
    start = str(folder.warm_up) if recipe.warm_up_steps else recipe.model
    last = folder.last_checkpoint()
    if last and last.step >= config.max_steps:  # the trainer would take one more step regardless
        save_checkpoint_as_model(start, last.path, recipe, folder.model)
        return last.log
    model, tokenizer = load(start)
    try:
        trainer = GRPOTrainer(
            model,
            reward_funcs=reward_function(recipe.reward, recipe.max_tokens),
            args=config,
            train_dataset=dataset([problem.row() for problem in problems], tokenizer),
            processing_class=tokenizer,
            peft_config=adapter(recipe),
        )
    except ImportError as error:  # of vLLM or another package that --trl asks for
        raise InputError(str(error)) from error
    watch(trainer, watcher, saves=True)
    trainer.train(resume_from_checkpoint=str(last.path) if last else None)
    save_model(trainer, folder.model)
    return list(trainer.state.log_history)
