"""The end of a run that has a retriever: its index, the weights and confidence of its search, and their scores."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from datasets import Dataset

from ..data.schema import Example, iter_rows, text_key
from ..data.splits import count_generated, subsample
from ..metrics.base import Evaluation
from ..pipeline.confidence import Calibrator
from ..pipeline.search import Pipeline
from ..pipeline.tuning import choose_fusion, choose_reader_weight, outcomes
from ..readers.base import Reader
from ..retrieval.fused import FusedIndex
from ..retrieval.fusion import Fusion
from ..retrieval.retriever import LEXICAL, Retriever, hub_name
from ..retrieval.scoring import evaluate_fusions, in_passages
from ..seeds import derive_seed
from .arms import Arms, measure_gain
from .context import RunContext
from .search_data import SearchData

logger = logging.getLogger(__name__)

MOST_TUNING_QUESTIONS = 2000  # no reader reads for these
MOST_READ_QUESTIONS = 200  # of dev, and of the test questions that are asked again with their document hidden
MOST_WITHIN_TEXT = 60  # where the reader's own task is not the search, which then reads ten passages in place of one


class Search:
    def __init__(self, retriever: Retriever, reader: Reader, data: SearchData, run: RunContext) -> None:
        self.retriever, self.reader, self.data, self.run, self.folder = retriever, reader, data, run, run.folder

    def finish(self, arms: Arms, reader_result: Mapping[str, Any]) -> dict[str, Any]:
        """Write index/ and retriever/. Gives the entries of metrics.json; BM25 alone adds none."""
        self.folder.redo_if_changed("index")
        index = None

        def build() -> dict[str, Any]:
            nonlocal index
            index = self._index()
            self.folder.write(self.folder.index, index.save)
            return {"files": self.folder.on_disk(lambda: self.folder.sizes(self.folder.index.rglob("*.*")))}

        self.folder.stage("index", build)
        calibrator, result = Calibrator.default((), self.run.task), {}
        if self.retriever.embedders:
            done = self.folder.stage("search", lambda: self._measure(index or self._reopened(), arms, reader_result))
            self.retriever.fusion = Fusion(tuple(done["fusion"]["weights"]), done["fusion"]["reader"])
            self.folder.write(self.folder.role(self.retriever.name), self.retriever.save_pretrained)
            calibrator, result = Calibrator(**done["calibrator"]), {key: done[key] for key in ("retriever", "pipeline")}
        self.folder.on_disk(lambda: calibrator.save(self.folder.index))
        return result

    def _index(self) -> FusedIndex:
        return self.retriever.index(self.data.documents, task=self.run.task, held_out=self.data.test_questions)

    def _reopened(self) -> FusedIndex:
        is_here = self.folder.index.is_dir()  # not on another machine of the launch
        return self.retriever.open_index(self.folder.index) if is_here else self._index()

    def _measure(self, index: FusedIndex, arms: Arms, reader_result: Mapping[str, Any]) -> dict[str, Any]:
        splits, config, kept = self.run.splits, self.retriever.config, reader_result["kept"]
        # Generated questions share their passage's words, and would choose BM25.
        is_labelled = not count_generated(splits.dev) and not self.run.counts.get("synthetic_dev")
        fusion = default = index.fusion
        tunes = is_labelled and config.tune
        tuning = self._rows(index, [splits.train, splits.dev], MOST_TUNING_QUESTIONS) if tunes else []
        if tuning:  # the retriever did not train on the training questions, so they count too
            fusion = choose_fusion(index, tuning, keep_bm25=config.bm25_weight is not None)
        arms.restore(reader_result)
        pipeline = Pipeline(index, self.reader)
        dev, scores = self._rows(index, [splits.dev], self._most_read), {}
        report: dict[str, Any] = {"fitted_on": None}
        if dev:
            logger.info("Calibrating the search on %d dev questions.", len(dev))
            asked = dev + self._drawn(self.data.unanswered["dev"], self._most_read)
            found = pipeline.find_labelled(asked, fusion)
            if tuning and config.reader_weight is None:
                weight = choose_reader_weight(pipeline, asked, found, pipeline.reader_weight(fusion) or 0.0)
                fusion = fusion if weight == pipeline.reader_weight(fusion) else replace(fusion, reader=weight)
            seen = outcomes(pipeline, asked, found, fusion)
            pipeline.calibrator = pipeline.calibrator.fitted(seen.evidence, seen.is_right, seen.weights)
            report = {"fitted_on": "labelled" if is_labelled else "generated", "measured_on": "dev"}
            report |= {"count": len(asked), **seen.measure(pipeline.calibrator)}
            scores = {**self._baselines(index, dev), kept: pipeline.score(asked, found, pipeline.reader_weight(fusion))}
        whole: dict[str, Any] = {"metric": self.retriever.metric, "kept": kept, "dev": _metrics(scores), "test": {}}
        whole |= {"reader_weight": pipeline.reader_weight(fusion), "tuned": fusion != default, "confidence": report}
        own: dict[str, Any] = {"metric": self.retriever.metric, "kept": "start", "test": {}}
        own["weights"] = dict(zip([*map(hub_name, self.retriever.names), LEXICAL], fusion.weights, strict=True))
        most = None if self.run.task.searches else MOST_WITHIN_TEXT
        if splits.test is not None and (test := self._rows(index, [splits.test], most)):
            own["test"] = self._test_retriever(index, test, fusion)
            whole |= self._test(pipeline, test, arms, reader_result, fusion, report)
        return {"fusion": vars(fusion), "calibrator": vars(pipeline.calibrator), "retriever": own, "pipeline": whole}

    def _test_retriever(self, index: FusedIndex, test: list[Example], fusion: Fusion) -> dict[str, Any]:
        names = [*map(hub_name, self.retriever.names), LEXICAL]
        arms = {**{name: Fusion.alone(at, len(names)) for at, name in enumerate(names)}, "start": fusion}
        evaluations = evaluate_fusions(index, test, set(arms.values()))
        return {name: evaluations[own].metrics for name, own in arms.items()}

    def _test(
        self,
        pipeline: Pipeline,
        test: list[Example],
        arms: Arms,
        reader_result: Mapping[str, Any],
        fusion: Fusion,
        report: Mapping[str, Any],
    ) -> dict[str, Any]:
        default, scores = pipeline.index.fusion, self._baselines(pipeline.index, test)
        if pipeline.reader_weight(fusion):
            found = arms.each(lambda: pipeline.find_labelled(test, fusion), "Searching with")
            arms.restore(reader_result)
        else:
            found = dict.fromkeys(arms.all, pipeline.find_labelled(test, fusion))
        own = found[reader_result["kept"]]
        if fusion != default:
            untuned = own if fusion.weights == default.weights else pipeline.find_labelled(test, default)
            scores["untuned"] = pipeline.score(test, untuned, pipeline.reader_weight(default))
        scores |= {name: pipeline.score(test, one, pipeline.reader_weight(fusion)) for name, one in found.items()}
        sample = self._drawn(list(zip(test, own, strict=True)), self._most_read)
        unanswered = self._drawn(self.data.unanswered["test"], self._most_read)
        rows, hits = [row for row, _ in sample] + unanswered, [one for _, one in sample]
        seen = outcomes(pipeline, rows, hits + pipeline.find_labelled(unanswered, fusion), fusion)
        measured = {"measured_on": "test", "count": len(rows), **seen.measure(pipeline.calibrator)}
        result = {"test": _metrics(scores), "confidence": {**report, **measured}}
        seed = derive_seed(self.run.args.seed, "gain")
        return result | ({"gain": measure_gain(scores, self.retriever.metric, seed)} if arms.was_updated else {})

    def _baselines(self, index: FusedIndex, rows: list[Example]) -> dict[str, Evaluation]:
        count = len(index.embedders)
        arms = {"bm25": Fusion.alone(count, count + 1), "dense": Fusion.even(count, 0.0)}
        evaluations = evaluate_fusions(index, rows, arms.values())
        return {name: evaluations[fusion] for name, fusion in arms.items()}

    @property
    def _most_read(self) -> int:
        return MOST_READ_QUESTIONS if self.run.task.searches else MOST_WITHIN_TEXT

    def _rows(self, index: FusedIndex, parts: Sequence[Dataset], most: int | None) -> list[Example]:
        """The rows of at most that many questions, with the passages that answer them."""
        rows = [row for part in parts for row in iter_rows(part) if row["answers"]["text"]]
        drawn = set(self._drawn(list(dict.fromkeys(text_key(row["question"]) for row in rows)), most))
        rows = [row for row in rows if text_key(row["question"]) in drawn]
        return rows if self.run.task.searches else in_passages(rows, index)

    def _drawn(self, items: Sequence[Any], most: int | None) -> list[Any]:
        return subsample(items, most, derive_seed(self.run.args.seed, "search"))


def _metrics(evaluations: Mapping[str, Evaluation]) -> dict[str, dict[str, float]]:
    return {name: evaluation.metrics for name, evaluation in evaluations.items()}
