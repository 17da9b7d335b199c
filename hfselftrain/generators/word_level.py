"""What the generators among our architectures share: they write word by word, and may copy from their source."""

import json
from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import torch
from torch import Tensor
from transformers import GenerationConfig

from ..backends.base import read_saved_json
from ..backends.batching import Feature, in_batches, pad
from ..backends.vocabulary import corpus_texts
from ..backends.words import WordBackend
from ..data.schema import Example, answer_sentences, iter_rows
from ..data.splits import Corpus
from ..models.seq2seq_qg.modeling_seq2seq_qg import IGNORED_LABEL
from ..roles.loading import ModelSpec
from ..text.sentences import Span
from ..text.words import SPECIAL_WORDS, split_words
from .base import Draft
from .decoding import Decoding, DecodingGenerator
from .typed import type_question, usual_forms

FORMS_FILE = "word_forms.json"


class Shown(NamedTuple):
    """What the model reads for one source."""

    text: str
    words: tuple[str, ...]
    marks: dict[str, list[int]]  # further inputs, each with a number for each word


class WordLevelGenerator(DecodingGenerator):
    model_class: ClassVar[Any]
    backend: WordBackend
    decoding = Decoding().changed(num_beams=4, length_penalty=1.0, min_new_tokens=3, max_new_tokens=24)
    default_training = {"learning_rate": 2e-3, "num_train_epochs": 12, "per_device_train_batch_size": 32}
    default_update = {"learning_rate": 5e-4, "num_train_epochs": 1}

    def __init__(self, backend: WordBackend) -> None:
        super().__init__(backend)
        self.config = backend.config
        self.word_forms: dict[str, str] = read_saved_json(str(self.source), FORMS_FILE) if self.is_trained else {}

    @classmethod
    def from_spec(cls, spec: ModelSpec) -> Self:
        return cls(WordBackend(spec.location, cls.model_class, spec.section("config"), spec.role))

    @abstractmethod
    def shown(self, passage: Example, source: Span) -> Shown: ...

    def labelled_sources(self, row: Example) -> list[Span]:
        """The sources that should lead to the row's question."""
        return answer_sentences(row)

    def prepare(self, corpus: Corpus) -> None:
        if self.model is not None:
            return super().prepare(corpus)
        room = min(self.config.output_vocab_size, self.config.vocab_size) - len(SPECIAL_WORDS)
        self.backend.first_words = self._output_words(corpus)[:room]
        self.config.output_vocab_size = len(SPECIAL_WORDS) + len(self.backend.first_words)
        super().prepare(corpus)
        forms = usual_forms(corpus_texts(corpus))
        self.word_forms = {word: form for word, form in forms.items() if word in self.backend.vocabulary.index}

    def features(self, row: Example) -> list[Feature]:
        question = split_words(row["question"])[: self.config.max_question_length]
        features = []
        for source in self.labelled_sources(row):
            unseen: dict[str, int] = {}
            inputs = self._encoded(self.shown(row, source), unseen)
            features.append(
                {**inputs, "labels": [*self.backend.vocabulary.ids(question, unseen), self.config.eos_token_id]}
            )
        return features

    def collate(self, features: Sequence[Feature]) -> dict[str, Tensor]:
        fillings = {"input_ids": self.config.pad_token_id, "labels": IGNORED_LABEL}
        return {name: pad([feature[name] for feature in features], fillings.get(name, 0)) for name in features[0]}

    def row_losses(self, rows: Sequence[Example]) -> Tensor:
        """The mean token loss of each row's question, given its answer or that answer's sentence."""
        network, groups = self.backend.network, list(map(self.features, rows))
        features = [feature for group in groups for feature in group]
        losses = self.backend.run(features, self.collate, lambda inputs: network(**inputs).row_losses)
        return torch.stack([part.mean() for part in torch.stack(losses).split(list(map(len, groups)))])

    def draft(self, passages: Sequence[Example], sources: Sequence[Span], count: int) -> list[list[Draft]]:
        shown = list(map(self.shown, passages, sources))
        config = self._generation_config(count, return_dict_in_generate=True, output_attentions=True)
        budget = 2 * self.backend.batch_tokens // max(count, config.num_beams or 1)
        lengths = [len(item.words) for item in shown]
        with self.inference():
            written = in_batches(shown, lengths, budget, lambda batch: self._write(batch, config))
        return [
            [Draft(type_question(words, item.text, self.word_forms), source) for words in questions]
            for questions, item, source in zip(written, shown, sources, strict=True)
        ]

    def save_pretrained(self, folder: str | Path) -> None:
        self.backend.network.generation_config = self._generation_config(1)  # for users of plain generate()
        super().save_pretrained(folder)
        (Path(folder) / FORMS_FILE).write_text(json.dumps(self.word_forms, ensure_ascii=False), encoding="utf-8")

    def _encoded(self, shown: Shown, unseen: dict[str, int]) -> Feature:
        return {"input_ids": self.backend.vocabulary.ids(shown.words, unseen), **shown.marks}

    def _output_words(self, corpus: Corpus) -> list[str]:
        """Question words by frequency. With `copy`, those that had to be written, and more than once."""
        counts: Counter[str] = Counter()
        for row in iter_rows(corpus.train):
            sources = self.labelled_sources(row) if self.config.copy else []
            copyable = {word for source in sources for word in self.shown(row, source).words}
            counts.update(word for word in split_words(row["question"]) if word not in copyable)
        return [word for word, count in counts.most_common() if count > 1 or not self.config.copy]

    def _generation_config(self, count: int, **fixed: Any) -> GenerationConfig:
        config = self.config
        ids = {name: getattr(config, name) for name in ("pad_token_id", "eos_token_id", "decoder_start_token_id")}
        never_written = [config.pad_token_id, config.decoder_start_token_id]
        return self.decoding.generation_config(count, suppress_tokens=never_written, **ids, **fixed)

    def _write(self, sources: list[Shown], config: GenerationConfig) -> list[list[list[str]]]:
        """For each source, the words of each of its questions."""
        network, size = self.backend.network, len(self.backend.vocabulary)
        unseen: list[dict[str, int]] = [{} for _ in sources]
        inputs = self.collate(list(map(self._encoded, sources, unseen)))
        output = network.generate(**self.on_device(inputs), generation_config=config)
        sequences = output.sequences[:, 1:]  # (sources * count, steps)
        attended = torch.cat([step[0][:, 0].argmax(-1) for step in output.cross_attentions], dim=1)
        if "beam_indices" in output:  # attention is stored in each step's own order of beams
            attended = attended.gather(0, output.beam_indices.clamp(min=0).long())

        count = len(sequences) // len(sources)
        questions: list[list[list[str]]] = [[] for _ in sources]
        for index, (ids, positions) in enumerate(zip(sequences.tolist(), attended.tolist(), strict=True)):
            sentence, rare_words = sources[index // count].words, list(unseen[index // count])
            words = []
            for id, position in zip(ids, positions, strict=False):
                if id == self.config.eos_token_id:
                    break
                if id == self.config.unk_token_id:
                    words.append(sentence[position])
                else:
                    words.append(self.backend.vocabulary.words[id] if id < size else rare_words[id - size])
            questions[index // count].append(words)
        return questions
