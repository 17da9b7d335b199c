"""The public classes and functions say what they take and give, and their examples run."""

import doctest
import inspect
import shutil
import tarfile

import pytest
import torch

import hfselftrain
from hfselftrain import Generator, Pipeline, Reader, Retriever, SelfTrainer, commands
from hfselftrain.readers.sentence import SentenceReader
from tests.release.test_stored import ARCHIVE

EXPORTED = {name: getattr(hfselftrain, name) for name in hfselftrain.__all__}
PUBLIC = [
    *(item for item in EXPORTED.values() if item is not commands),
    *(
        item
        for item in vars(commands).values()
        if getattr(item, "__module__", "") == commands.__name__ and item.__name__[0] != "_"
    ),
    *(getattr(Reader, name) for name in ("answer", "rank", "answer_all", "search", "evaluate", "save_pretrained")),
    *(Pipeline.search, Pipeline.evaluate, Retriever.index, Retriever.evaluate, Retriever.save_pretrained),
    *(Generator.ask, Generator.ask_all, Generator.evaluate, SelfTrainer.train, SelfTrainer.push_to_hub, SentenceReader),
]


@pytest.mark.parametrize("item", PUBLIC, ids=lambda item: item.__qualname__)
def test_a_docstring_has_args_returns_and_an_example_that_runs(item, tmp_path, monkeypatch):
    text = inspect.getdoc(item)
    if item not in (hfselftrain.UsageError, SentenceReader):  # theirs are their parents'
        signature = inspect.signature(item)
        assert [name for name in signature.parameters if name != "self" and f"    {name}: " not in text] == []
        assert inspect.isclass(item) or signature.return_annotation is None or "\nReturns:\n" in text
    with tarfile.open(ARCHIVE) as file:
        file.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    shutil.copytree("sentence", "runs/handbook")
    shutil.copy("train.csv", "questions.csv")
    names = {**EXPORTED, "SentenceReader": SentenceReader, "torch": torch}
    example = doctest.DocTestParser().get_doctest(text.partition("\nExample:\n")[2], names, item.__qualname__, None, 0)
    assert example.examples
    assert doctest.DocTestRunner(verbose=False).run(example).failed == 0
