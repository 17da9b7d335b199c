"""A role played by a pretrained transformer, whole or through LoRA."""

import copy
import dataclasses
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import torch
from transformers import AutoConfig, AutoTokenizer, PreTrainedConfig
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D
from transformers.utils import logging as transformers_logging

from ..distributed import has_accelerator, processes, supports_bf16
from ..errors import UsageError, check_choice, check_keys
from ..seeds import derive_seed
from .base import Corpus, Role
from .options import check_options
from .storage import loading

logger = logging.getLogger(__name__)

UNKNOWN_SHARE = 0.2
BLOCK = re.compile(r"\.(\d+)\.")  # in a name, the number of its transformer block
COMMON_OPTIONS = {"precision": "auto", "dropout": 0.0}
DEFAULT_LORA = {"r": 16, "lora_alpha": 32}


class PretrainedRole(Role):
    """`config` holds our own options; `saved` holds those that were stored with the model."""

    default_options: ClassVar[Mapping[str, Any]]
    model: Any
    adapted: Any = None  # peft's wrapper around the model, under LoRA
    has_warned = False  # of text that its tokenizer does not know
    lora_task: str  # peft's name for the kind of head

    def __init__(
        self,
        location: str,
        config: Mapping[str, Any] | None = None,
        lora: Mapping[str, Any] | None = None,
        saved: Mapping[str, Any] | None = None,
    ) -> None:
        defaults = {**COMMON_OPTIONS, **self.default_options}
        self.given = {**(saved or {}).get("config", {}), **(config or {})}
        check_options(self.given, defaults, f"{self.name}.config.")
        self.options = {**defaults, **self.given}
        check_choice(f"{self.name}.config.precision", self.options["precision"], ("auto", "bf16", "fp32"))
        if self.options["precision"] == "auto":
            self.options["precision"] = "bf16" if supports_bf16() else "fp32"
        self.source, self.lora = location, None if lora is None else {**DEFAULT_LORA, **lora}
        with loading(location), quietly(), torch.random.fork_rng(devices=[]):
            torch.manual_seed(derive_seed("head"))  # a new head is the same in every process
            self.tokenizer: Any = AutoTokenizer.from_pretrained(location, trust_remote_code=False)
            self._load_model(location, AutoConfig.from_pretrained(location, trust_remote_code=False))
        if not self.tokenizer.is_fast:
            raise UsageError(f"'{location}' has no tokenizer that gives character offsets (tokenizer.json)")
        self.model.to(processes().device)

    def model_class(self, config: PreTrainedConfig) -> Any:
        """The Auto class to load with. It may change the config to suit the task."""
        raise NotImplementedError

    @property
    def max_length(self) -> int:
        """The longest input, in tokens."""
        positions = getattr(self.model.config, "max_position_embeddings", None) or 0
        limits = (self.options["max_length"], self.tokenizer.model_max_length, positions)
        return min(limit for limit in limits if limit > 0)

    @property
    def pad_id(self) -> int:
        return self.tokenizer.pad_token_id or 0  # always masked, so any id serves a model that has none

    def tokenize(self, *texts: Any, **options: Any) -> Any:
        """Like calling the tokenizer, but "</s>" in a user's text stays text."""
        encoded = self.tokenizer(*texts, split_special_tokens=True, verbose=False, **options)
        if not self.has_warned:
            self._warn_of_unknown(encoded.encodings)
        return encoded

    def shortened(self, text: str, tokens: int) -> str:
        offsets = self.tokenize(text, add_special_tokens=False, return_offsets_mapping=True)["offset_mapping"]
        return text if len(offsets) <= tokens else text[: offsets[tokens][0]]

    def prepare(self, corpus: Corpus) -> None:
        super().prepare(corpus)
        if self.lora is None or not self.trainable or self.adapted is not None:
            return
        from peft import LoraConfig, get_peft_model  # slow to import

        check_keys(self.lora, (field.name for field in dataclasses.fields(LoraConfig)), f"{self.name}.lora.")
        # The layers of the numbered blocks. peft's "all-linear" takes a span head too, which must be trained whole.
        layers = {
            name: layer
            for name, layer in self.model.named_modules()
            if isinstance(layer, torch.nn.Linear | Conv1D) and BLOCK.search(name)
        }
        transposed = any(isinstance(layer, Conv1D) for layer in layers.values())
        defaults = {"task_type": self.lora_task, "target_modules": list(layers), "fan_in_fan_out": transposed}
        try:
            # This adapts our model in place. We go on calling that: peft's span wrapper loses `token_type_ids`.
            self.adapted = get_peft_model(self.model, LoraConfig(**{**defaults, **self.lora}))
        except (ValueError, TypeError) as error:
            raise UsageError(f"{self.name}.lora: {error}") from error

    def pin_machine(self, earlier: Mapping[str, Any]) -> dict[str, Any]:
        self.options["precision"] = earlier.get("precision", self.options["precision"])
        return {"precision": self.options["precision"]}

    @contextmanager
    def inference(self) -> Iterator[None]:
        reduced = self.options["precision"] == "bf16"
        with super().inference(), torch.autocast(self.model.device.type, torch.bfloat16, enabled=reduced):
            yield

    def settings(self) -> dict[str, Any]:
        return {**super().settings(), "config": dict(self.given), "lora": self.lora}

    def stored_settings(self) -> dict[str, Any]:
        return {**super().stored_settings(), "config": self.given}

    def plain_model(self) -> Any:
        model = self.model if self.adapted is None else copy.deepcopy(self.adapted).merge_and_unload()
        for key, value in self.original_config.items():
            setattr(model.config, key, value)
        return model

    def save_pretrained(self, folder: str | Path) -> None:
        with quietly():
            super().save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    def _warn_of_unknown(self, encodings: Sequence[Any]) -> None:
        unknown = self.tokenizer.unk_token_id
        if any(item.ids.count(unknown) > UNKNOWN_SHARE * len(item) for item in encodings):
            self.has_warned = True
            message = "The tokenizer of '%s' cannot represent much of some of this text; take a model for its language."
            logger.warning(message, self.source)

    def _load_model(self, location: str, config: PreTrainedConfig) -> None:
        rates = [key for key, value in config.to_dict().items() if "drop" in key and isinstance(value, float)]
        # Put back on saving: what we and Trainer change is no part of the model.
        self.original_config = {key: getattr(config, key) for key in (*rates, "use_cache") if hasattr(config, key)}
        config.update(dict.fromkeys(rates, float(self.options["dropout"])))
        # On a processor, fused attention in bf16 takes twice as long as plain products, and six times on short texts.
        is_plain = self.options["precision"] == "bf16" and not has_accelerator()
        self.model, report = self.model_class(config).from_pretrained(
            location,
            config=config,
            dtype=torch.float32,
            attn_implementation="eager" if is_plain else None,
            use_safetensors=True,
            trust_remote_code=False,
            ignore_mismatched_sizes=True,
            output_loading_info=True,
        )
        for module in list(self.model.modules()):
            if isinstance(getattr(module, "act", None), NewGELUActivation):  # the same formula in one pass, not eight
                module.act = torch.nn.GELU("tanh")
        self.is_trained = not (report["missing_keys"] or report["mismatched_keys"])


@contextmanager
def quietly() -> Iterator[None]:
    """A new head is expected here, and transformers reports it like a fault."""
    level, bars = transformers_logging.get_verbosity(), transformers_logging.is_progress_bar_enabled()
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers_logging.set_verbosity(level)
        if bars:
            transformers_logging.enable_progress_bar()
