"""Gradient steps: one fresh `transformers.Trainer` for each stage."""

import dataclasses
import sys
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import torch
from tqdm.auto import tqdm
from transformers import PrinterCallback, ProgressCallback, Trainer, TrainerCallback, TrainerState, TrainingArguments

from ..backends.batching import Feature
from ..distributed import has_accelerator, processes
from ..errors import UsageError
from ..options import checked, number, whole
from ..roles.base import Role

OWNED_FIELDS = ("output_dir", "seed", "data_seed", "push_to_hub", "remove_unused_columns")
FRACTIONAL_FIELDS = ("warmup_steps", "logging_steps", "eval_delay")
OWNED_PREFIXES = ("save_", "hub_", "load_best_model", "resume_from_checkpoint", "enable_jit_checkpoint")


def check_training_fields(fields: Mapping[str, Any], prefix: str) -> None:
    """Refuse what TrainingArguments does not have, what the run owns, and values of the wrong kind."""
    kinds: dict[str, Any] = {}
    for field in dataclasses.fields(TrainingArguments):
        name, default = field.name, field.default
        if name in fields and (name in OWNED_FIELDS or name.startswith(OWNED_PREFIXES)):
            raise UsageError(f"{prefix}{name} cannot be set: the run owns its output, seed, saving and the Hub")
        kinds[name] = bool if type(default) is bool else Any
        if isinstance(default, int | float) and kinds[name] is Any:
            rule = whole if type(default) is int and name not in FRACTIONAL_FIELDS else number
            least = 1 if name.endswith(("batch_size", "accumulation_steps")) else min(0, default)
            kinds[name] = Annotated[float, rule(least)]
    checked(fields, kinds, prefix)


def training_arguments(
    fields: Mapping[str, Any], output_dir: str, seed: int, section: str, bf16: bool = False
) -> TrainingArguments:
    defaults = {
        "use_cpu": not has_accelerator(),
        "bf16": bf16 and not fields.get("fp16"),
        "dataloader_pin_memory": torch.cuda.is_available(),
        # With several processes, one that ran out of memory would leave the others waiting.
        "auto_find_batch_size": has_accelerator() and processes().num_processes == 1,
        "train_sampling_strategy": "group_by_length",
        "logging_steps": 50,
        "ddp_find_unused_parameters": True,  # frozen embeddings get no gradient
        "prediction_loss_only": True,
        "label_names": ["labels"],
    }
    # YAML reads `eval_strategy: no` as false.
    fields = {key: "no" if key.endswith("_strategy") and value is False else value for key, value in fields.items()}
    owned = {"output_dir": output_dir, "seed": seed, "save_strategy": "no", "remove_unused_columns": False}
    try:
        return TrainingArguments(**{**defaults, **fields, **owned})
    except (ValueError, TypeError) as error:
        raise UsageError(f"{section}: {error}") from error


class ProgressBar(TrainerCallback):
    """Like Trainer's own, but all on standard error."""

    def __init__(self, description: str) -> None:
        self.description = description

    def on_train_begin(self, args: TrainingArguments, state: TrainerState, control: Any, **kwargs: Any) -> None:
        hidden = args.disable_tqdm or not state.is_world_process_zero
        interval = 0.1 if sys.stderr.isatty() else 30
        self.bar = tqdm(
            total=state.max_steps,
            desc=self.description,
            unit="step",
            disable=hidden,
            mininterval=interval,
            maxinterval=30,
        )

    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: Any, **kwargs: Any) -> None:
        self.bar.update(state.global_step - self.bar.n)

    def on_log(self, args: TrainingArguments, state: TrainerState, control: Any, **kwargs: Any) -> None:
        latest = {key: value for entry in state.log_history for key, value in entry.items()}
        self.bar.set_postfix({key: latest[key] for key in ("loss", "eval_loss") if key in latest}, refresh=False)

    def on_train_end(self, args: TrainingArguments, state: TrainerState, control: Any, **kwargs: Any) -> None:
        self.bar.close()


class RoleTrainer(Trainer):
    """Trainer with the role's batches and loss."""

    def __init__(self, role: Role, **arguments: Any) -> None:
        super().__init__(model=role.model, data_collator=role.collate, **arguments)
        self.role = role
        self.model_accepts_loss_kwargs = False  # a role's loss is a mean, so Trainer divides by the accumulation steps

    def compute_loss(
        self, model: Any, inputs: Any, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        loss = self.role.batch_loss(model, inputs)
        return (loss, {}) if return_outputs else loss


def take_steps(
    role: Role,
    features: list[Feature],
    arguments: TrainingArguments,
    description: str,
    callbacks: Sequence[TrainerCallback] = (),
    dev_features: list[Feature] | None = None,
) -> int:
    """Train the role's model in place, and return the number of optimiser steps."""
    trainer = RoleTrainer(
        role,
        args=arguments,
        train_dataset=features,  # a list: the length sampler is 100 times slower on a lazy column
        eval_dataset=dev_features,
        callbacks=list(callbacks),
    )
    trainer.remove_callback(PrinterCallback)
    trainer.remove_callback(ProgressCallback)
    trainer.add_callback(ProgressBar(description))
    steps = trainer.train().global_step
    # Accelerate leaves autocast on `forward`, and scoring must run in fp32.
    model = trainer.accelerator.unwrap_model(trainer.model, keep_fp32_wrapper=False)
    vars(model).pop("_is_accelerate_prepared", None)  # with this mark, the next stage would get no autocast
    trainer.accelerator.free_memory()
    model.zero_grad(set_to_none=True)
    model.eval()
    if not all(parameter.isfinite().all() for parameter in model.parameters()):
        raise UsageError(f"the {role.name}'s training diverged; lower its learning_rate")
    processes().wait_for_everyone()
    return steps
