"""Train with TRL: a supervised warm-up in the reply format, and then GRPO."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import datasets
import torch
import transformers
from accelerate import PartialState
from accelerate.utils import gather_object
from jinja2 import TemplateError
from peft import LoraConfig, PeftModel
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    PrinterCallback,
    TrainerCallback,
)
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

from model_runs.prompts import without_system
from model_runs.training.folder import Folder, Log, Watcher, save_whole
from model_runs.training.problems import Problem
from model_runs.training.recipe import Recipe
from model_runs.training.rewards import reward_function
from tablefiles.errors import InputError, option


def silence() -> None:
    """Turn off the libraries' own bars and advice. Their errors still show."""
    datasets.disable_progress_bars()
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()


def processes() -> Any:
    """Accelerate's view of this process and any that were launched with it."""
    return PartialState(cpu=not torch.accelerator.is_available())


def load(name: str) -> tuple[Any, Any]:
    """The weights stay in 32 bits: in 16, steps as small as GRPO's are rounded away."""
    try:
        tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")
        model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot load the model “{name}”. Give a Hugging Face name or a model's folder. "
            f"({str(error).strip().splitlines()[0]})"
        ) from error
    if not tokenizer.chat_template:
        raise InputError(f"“{name}” has no chat template. Choose an instruction-tuned model.")
    return model, tokenizer


def dataset(rows: list[dict[str, Any]], tokenizer: Any) -> Any:
    """A template that refuses a system message gets what a study's run would then send."""
    try:
        tokenizer.apply_chat_template(rows[0]["prompt"], tokenize=False)
    except TemplateError:
        rows = [row | {"prompt": without_system(row["prompt"])} for row in rows]
    return datasets.Dataset.from_list(rows)


def adapter(recipe: Recipe) -> Any:
    rank = recipe.lora_rank
    settings = {"target_modules": "all-linear", "task_type": "CAUSAL_LM"}
    return LoraConfig(r=rank, lora_alpha=2 * rank, **settings) if rank else None


def common_settings(recipe: Recipe, folder: Path) -> dict[str, Any]:
    on_cpu = not torch.accelerator.is_available()
    return {
        "output_dir": str(folder),
        "seed": recipe.seed,
        "use_cpu": on_cpu,
        "bf16": torch.cuda.is_available() and torch.cuda.is_bf16_supported(),
        "activation_checkpointing": not on_cpu,  # it saves memory, and costs time
        "dataloader_pin_memory": not on_cpu,
        "logging_steps": 1,
        "disable_tqdm": True,
        "report_to": "none",
    }


class _Watching(TrainerCallback):  # type: ignore[misc]
    def __init__(self, watcher: Watcher, saves: bool) -> None:
        self._watcher, self._saves = watcher, saves

    def on_train_begin(self, args: Any, state: Any, control: Any, **unused: Any) -> None:
        state.save_steps = args.save_steps  # a resumed trainer would keep the checkpoint's

    def on_step_end(self, args: Any, state: Any, control: Any, **unused: Any) -> None:
        # Every process must stop at the same step, or the others would wait for ever.
        if any(gather_object([self._watcher(state.global_step, state.log_history)])):
            control.should_training_stop, control.should_save = True, self._saves


def watch(trainer: Any, watcher: Watcher, *, saves: bool) -> None:
    """With `saves`, a training that the watcher stops leaves a checkpoint."""
    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(_Watching(watcher, saves))


def save_model(trainer: Any, target: Path) -> None:
    """Save a whole model that any server can load, with its adapter merged in."""
    model = trainer.accelerator.unwrap_model(trainer.model)
    if hasattr(model, "merge_and_unload"):
        model = model.merge_and_unload()
        weights = model.state_dict()
    else:
        weights = trainer.accelerator.get_state_dict(trainer.model_wrapped)  # gathers any shards
    _save(model, trainer.processing_class, weights, target)


def save_checkpoint_as_model(start: str, checkpoint: Path, recipe: Recipe, target: Path) -> None:
    model, tokenizer = load(start if recipe.lora_rank else str(checkpoint))
    if recipe.lora_rank:
        model = PeftModel.from_pretrained(model, str(checkpoint)).merge_and_unload()
    _save(model, tokenizer, model.state_dict(), target)


def _save(model: Any, tokenizer: Any, weights: dict[str, Any], target: Path) -> None:
    model.config.use_cache = True  # the trainer turns it off

    def save(folder: Path) -> None:
        model.save_pretrained(folder, state_dict=weights)
        tokenizer.save_pretrained(folder)

    if processes().is_main_process:
        save_whole(target, save)
    processes().wait_for_everyone()


def warm_up(recipe: Recipe, rows: list[dict[str, Any]], folder: Folder, watcher: Watcher) -> bool:
    """Teach the reply format to a model that cannot yet follow it, and return whether that
    finished. A warm-up that is stopped leaves nothing, and starts again."""
    model, tokenizer = load(recipe.model)
    config = SFTConfig(
        **common_settings(recipe, folder.checkpoints / "warm-up"),
        max_steps=recipe.warm_up_steps,
        per_device_train_batch_size=recipe.problems_per_step,
        learning_rate=recipe.warm_up_rate,
        max_length=None,
        save_strategy="no",
    )
    trainer = SFTTrainer(
        model,
        config,
        train_dataset=dataset(rows, tokenizer),
        processing_class=tokenizer,
        peft_config=adapter(recipe),
    )
    watch(trainer, watcher, saves=False)
    trainer.train()
    if trainer.state.global_step < recipe.warm_up_steps:
        return False
    save_model(trainer, folder.warm_up)
    return True


def configure(recipe: Recipe, folder: Folder, steps: int, save_every: int) -> Any:
    """GRPO's settings as RLCR ran it: no KL term, and no division by the group's deviation."""
    # The record and the checkpoints would be untrue if further settings could change these.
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
            raise InputError(
                f"{option('trl')} cannot set {name}: `yoked train` has its own option for it."
            )
        if name not in known:
            raise InputError(f"{option('trl')}: TRL's GRPOConfig has no setting “{name}”.")
        if isinstance(known[name], int | float) and not isinstance(value, int | float):
            raise InputError(
                f"{option('trl')}: {name} takes a value like {known[name]}, not “{value}”."
            )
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
    except ImportError as error:  # of vLLM or another package that a further setting asks for
        raise InputError(str(error)) from error
    watch(trainer, watcher, saves=True)
    trainer.train(resume_from_checkpoint=str(last.path) if last else None)
    save_model(trainer, folder.model)
    return list(trainer.state.log_history)
