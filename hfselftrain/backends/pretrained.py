"""A pretrained transformer, whole or through LoRA."""

import copy
import dataclasses
import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import torch
from transformers import AutoConfig, AutoTokenizer, PreTrainedConfig
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D
from transformers.utils import logging as transformers_logging

from ..data.splits import Corpus
from ..distributed import has_accelerator, processes, supports_bf16
from ..errors import UsageError, check_keys
from ..options import Options, Share
from ..seeds import derive_seed
from .base import Backend, loading

logger = logging.getLogger(__name__)

UNKNOWN_SHARE = 0.2
BLOCK = re.compile(r"\.(\d+)\.")  # in a name, the number of its transformer block
DROPOUT = re.compile(r"(?<!layer)(?<!layer_)drop(?!_?path)")  # LayerDrop and drop path skip whole layers
DEFAULT_LORA = {"r": 16, "lora_alpha": 32}
LORA_SPEED_UP = 10  # adapters start at zero and need a higher learning rate than whole weights


Head = Callable[[PreTrainedConfig], tuple[Any, str]]  # fits the config to a task; gives the Auto class and peft's name


@dataclass
class BackendConfig(Options):
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    dropout: Share = 0.0
    max_length: int = 512


class PretrainedBackend(Backend):
    adapted: Any = None  # peft's wrapper around the model, under LoRA
    has_warned = False  # of text that its tokenizer does not know

    def __init__(
        self, location: str, head: Head, config: BackendConfig, lora: Mapping[str, Any] | None, role: str
    ) -> None:
        """`role` names the recipe's section in messages."""
        self.source, self.config, self.role = location, config, role
        self.precision = ("bf16" if supports_bf16() else "fp32") if config.precision == "auto" else config.precision
        self.lora = None if lora is None else {**DEFAULT_LORA, **lora}
        self.learning_rate_factor = 1 if lora is None else LORA_SPEED_UP
        with loading(location), quietly(), torch.random.fork_rng(devices=[]):
            torch.manual_seed(derive_seed("head"))  # a new head is the same in every process
            self.tokenizer: Any = AutoTokenizer.from_pretrained(location, trust_remote_code=False)
            self._load_model(location, head, AutoConfig.from_pretrained(location, trust_remote_code=False))
        if not self.tokenizer.is_fast:
            raise UsageError(f"'{location}' has no tokenizer that gives character offsets (tokenizer.json)")
        self.model.to(processes().device)

    @property
    def max_length(self) -> int:
        """The longest input, in tokens."""
        positions = getattr(self.model.config, "max_position_embeddings", None) or 0
        limits = (self.config.max_length, self.tokenizer.model_max_length, positions)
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

    def shortened_question(self, question: str, tokens: int) -> str:
        if (short := self.shortened(question, tokens)) != question:
            self.report_cut(question, f"{tokens} tokens")
        return short

    def prepare(self, corpus: Corpus, trainable: bool) -> None:
        if self.lora is None or not trainable or self.adapted is not None:
            return
        from peft import LoraConfig, get_peft_model  # slow to import

        check_keys(self.lora, (field.name for field in dataclasses.fields(LoraConfig)), f"{self.role}.lora.")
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
            raise UsageError(f"{self.role}.lora: {error}") from error

    def pin_machine(self, earlier: Mapping[str, Any]) -> dict[str, Any]:
        self.precision = earlier.get("precision", self.precision)
        return {"precision": self.precision}

    def autocast(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.model.device.type, torch.bfloat16, enabled=self.precision == "bf16")

    def set_option(self, name: str, value: Any) -> None:
        """So that it is saved with the model."""
        self.config.set(name, value)

    def settings(self) -> dict[str, Any]:
        return {"config": dict(self.config.given), "lora": self.lora}

    def stored_settings(self) -> dict[str, Any]:
        return {"config": self.config.given}

    def save(self, model: Any, folder: Path) -> None:
        with quietly():
            model = model if self.adapted is None else copy.deepcopy(self.adapted).merge_and_unload()
            model.config.update(self.original_config)
            model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    def _warn_of_unknown(self, encodings: Sequence[Any]) -> None:
        unknown = self.tokenizer.unk_token_id
        if any(item.ids.count(unknown) > UNKNOWN_SHARE * len(item) for item in encodings):
            self.has_warned = True
            message = "The tokenizer of '%s' cannot represent much of some of this text; take a model for its language."
            logger.warning(message, self.source)

    def _load_model(self, location: str, head: Head, config: PreTrainedConfig) -> None:
        rates = [key for key, value in config.to_dict().items() if DROPOUT.search(key) and isinstance(value, float)]
        # Put back on saving: what we and Trainer change is no part of the model.
        self.original_config = {key: getattr(config, key) for key in (*rates, "use_cache") if hasattr(config, key)}
        config.update(dict.fromkeys(rates, self.config.dropout))
        # On a CPU, fused attention in bf16 takes twice as long as plain products, and six times on short texts.
        is_plain = self.precision == "bf16" and not has_accelerator()
        auto_class, self.lora_task = head(config)
        self.model, report = auto_class.from_pretrained(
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
