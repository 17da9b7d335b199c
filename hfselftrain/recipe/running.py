"""A recipe's default models, and its run."""

import logging
from typing import Any

from datasets import Dataset

from ..data.grounding import are_spans, ground
from ..data.schema import iter_rows
from ..generators.loading import DEFAULT_GENERATOR, load_generator
from ..readers.loading import READERS, load_reader, reader_task
from ..retrieval.retriever import DEFAULT_EMBEDDERS, LEXICAL, Retriever, load_retriever
from ..roles.loading import is_reachable
from ..runs.layout import Run
from ..tasks import PASSAGE, TASKS, find_task, task_of
from ..tasks.base import Task
from ..training.arguments import SelfTrainingArguments
from ..training.trainer import SelfTrainer
from .sections import ReaderSection, Recipe, TeacherSection

logger = logging.getLogger(__name__)

FIRST_RELEASE_SPAN_READER = "distilbert/distilbert-base-cased-distilled-squad"
DEFAULT_TEACHER = "deepset/roberta-base-squad2"


def run_recipe(recipe: Recipe, args: SelfTrainingArguments, data: dict[str, Dataset]) -> dict[str, Any]:
    task, loop = _task(recipe, data), recipe.loop
    reader = load_reader(recipe.reader.model or _default_reader(recipe, task), task.name, **_given(recipe.reader))
    generator = load_generator(recipe.generator.model or DEFAULT_GENERATOR, **_given(recipe.generator))
    # Not where it would read every hard negative too, nor for a reader that needs no download.
    by_default = loop.labels is None and not task.searches and recipe.reader.model not in READERS
    has_text = "unlabeled" in data or task.searches or recipe.data.train_share is not None
    teacher = None
    if loop.max_rounds and has_text and (recipe.teacher.model or by_default or loop.labels == "teacher"):
        teacher = load_reader(recipe.teacher.model or DEFAULT_TEACHER, train=False, **_given(recipe.teacher))
    retriever = _retriever(recipe)
    # Popped, so that rows which the run leaves out are freed.
    parts = (data.pop(part, None) for part in ("train", "unlabeled", "dev", "test"))
    others: dict[str, Any] = {"teacher": teacher, "retriever": retriever, "data_sources": vars(recipe.data)}
    return SelfTrainer(reader, generator, args, *parts, **others).train()


def _default_reader(recipe: Recipe, task: Task) -> str:
    is_old = task.extracts and not recipe.overwrite and Run(recipe.output_dir).is_of_first_release()
    return FIRST_RELEASE_SPAN_READER if is_old else task.default_reader


def _retriever(recipe: Recipe) -> Retriever | None:
    section, run = recipe.retriever, Run(recipe.output_dir)
    if not recipe.overwrite and run.is_of_first_release() and section.model in (None, LEXICAL):
        return None
    if section.model:
        return load_retriever(section.model, config=section.config)
    recorded = None if recipe.overwrite else run.recorded_model("retriever")
    if recipe.reader.model in READERS or recorded == LEXICAL:
        return load_retriever(LEXICAL)
    if recorded is None and not all(map(is_reachable, DEFAULT_EMBEDDERS)):  # a run of local models needs no network
        logger.warning("The default embedders cannot be downloaded, so this run searches with BM25 alone.")
        return load_retriever(LEXICAL)
    return load_retriever(config=section.config)


def _task(recipe: Recipe, data: dict[str, Dataset]) -> Task:
    """Unless it searches, answers that came without a context are found in the documents here."""
    parts, documents = [part for part in data if part != "unlabeled"], data.get("unlabeled")
    task = None if recipe.task is None else find_task(recipe.task)
    if task is None and parts and not are_spans(data[parts[0]], documents):
        task = PASSAGE
    elif task is None and recipe.reader.model:
        task = TASKS.get(reader_task(recipe.reader.model, by_head=False) or "")
    if task is None or not task.searches:
        data |= {part: ground(data[part], documents) for part in parts}
    task = task or task_of(iter_rows(data[parts[0]]) if parts else ())
    if recipe.task is None:
        logger.info("Task: %s. Set --task to sentence, span or passage to choose.", task.name)
    return task


def _given(section: ReaderSection | TeacherSection) -> dict[str, Any]:
    """The keys that the section's loader takes."""
    return {key: value for key, value in vars(section).items() if key not in ("model", "training", "update")}
