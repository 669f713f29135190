"""A short supervised training in the reply format, for a model that cannot yet follow it."""

from typing import Any

from trl import SFTConfig, SFTTrainer

from model_runs.training.folder import Folder, Watcher
from model_runs.training.recipe import Recipe
from model_runs.training.trainers import adapter, common_settings, dataset, load, save_model, watch


def warm_up(recipe: Recipe, rows: list[dict[str, Any]], folder: Folder, watcher: Watcher) -> bool:
    """Returns whether it finished. One that is stopped leaves nothing, and starts again."""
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
