"""Every recipe key and flag in the manual, checked against the code, and the other way round."""

import argparse
import dataclasses
import inspect
import re

import pytest
import yaml
from transformers import TrainingArguments

from hfselftrain import Reader, commands, load_examples, models
from hfselftrain.cli.parser import build_parser
from hfselftrain.data.sheets.columns import USUAL_NAMES
from hfselftrain.experiments.sweep import Sweep
from hfselftrain.generators.decoding import Decoding
from hfselftrain.generators.loading import GENERATORS
from hfselftrain.generators.prompted import PromptedGeneratorConfig, QuestionPrompts
from hfselftrain.readers.base import RerankingConfig
from hfselftrain.readers.cross_encoder import CrossEncoderConfig
from hfselftrain.readers.encoder_span import EncoderSpanConfig
from hfselftrain.readers.prompted import PromptedReaderConfig
from hfselftrain.recipe.sections import GeneratorSection, Recipe
from hfselftrain.tasks import TASKS
from tests.support import ROOT
from tests.test_manual import PAGES

OTHER_PROGRAMS = {"accelerate launch", "python benchmarks", "hf auth"}


def defaults(*kinds):
    """Each field's name with its defaults in these dataclasses."""
    found = {}
    for kind in kinds:
        for field in dataclasses.fields(kind):
            found.setdefault(field.name, []).append(field.default)
    return found


SECTIONS = {field.name: field.type for field in dataclasses.fields(Recipe) if dataclasses.is_dataclass(field.type)}
PRETRAINED = defaults(
    CrossEncoderConfig, EncoderSpanConfig, PromptedReaderConfig, PromptedGeneratorConfig, RerankingConfig
)
ARCHITECTURES = {
    name: [getattr(config, name)]
    for config in (getattr(models, model).config_class for model in models.__all__)
    for name in inspect.get_annotations(config)
    if name != "is_encoder_decoder" and not name.endswith("_token_id")
}
RULES = defaults(*(kind.config_class for kind in GENERATORS.values() if hasattr(kind, "rule")))
FREE_SECTIONS = {
    "config": PRETRAINED | ARCHITECTURES | RULES,
    "training": defaults(TrainingArguments),
    "update": defaults(TrainingArguments),
    "decoding": defaults(Decoding),
    "prompts": defaults(QuestionPrompts),
    "columns": USUAL_NAMES,
}
TABLES = {
    "Recipes": {key: values for key, values in defaults(Recipe).items() if key not in SECTIONS},
    "`reader`, `generator` and `teacher`": defaults(GeneratorSection),
    "`config` of pretrained models": PRETRAINED,
    "`prompts`": FREE_SECTIONS["prompts"],
    **{f"`{name}`": defaults(SECTIONS[name]) for name in ("data", "oracle", "loop", "hub")},
}


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def key_table(text, heading):
    """The rows of the first table of keys under that heading, by each key, as {column: cell}."""
    table = re.search(rf"^#+ {re.escape(heading)}\n.*?(^\| key \|.*?)(?:\n\n|\Z)", text, re.DOTALL | re.MULTILINE)[1]
    header, _, *rows = ([cell.strip() for cell in line.strip("|").split(" | ")] for line in table.strip().splitlines())
    return {key: dict(zip(header, row, strict=False)) for row in rows for key in re.findall(r"`(\w+)`", row[0])}


def flags_of(parser):
    """By command."""
    for action in parser._actions:
        for name, command in action.choices.items() if isinstance(action, argparse._SubParsersAction) else ():
            yield name, {flag for own in command._actions for flag in own.option_strings} - {"-h", "--help"}
            yield from ((f"{name}_{step}", flags) for step, flags in flags_of(command))


FLAGS = dict(flags_of(build_parser()))


def wrong_names(text):
    """The dotted keys and the flags in a text that the code does not have."""
    lines = [line for line in text.splitlines() if not any(program in line for program in OTHER_PROGRAMS)]
    code = re.findall(r"`([^`]+)`", "\n".join(line for line in lines if "```" not in line))
    code = " ".join([*code, *(line for line in lines if line.lstrip().startswith(("hfselftrain ", "--")))])
    known = {"--help", "--key", "--num_processes", "--main_process_ip", "--machine_rank", "--seeds"}
    for script in ROOT.glob("benchmarks/*.py"):
        known |= set(re.findall(r'add_argument\("(--[\w-]+)', script.read_text()))
    known |= {f"--{key}" for key in defaults(Recipe)}.union(*FLAGS.values())
    wrong = [flag for flag in re.findall(r"(?<![\w-])--[a-z][\w-]*", code) if flag not in known]
    for section, key, inner in re.findall(rf"(?<![\w./])({'|'.join(SECTIONS)})\.(\w+)(?:\.(\w+))?(?![\w(])", code):
        is_file_or_method = key in ("md", "png") or (hasattr(Reader, key) and key not in defaults(SECTIONS[section]))
        if not is_file_or_method and (
            key not in defaults(SECTIONS[section]) or (inner and inner not in FREE_SECTIONS.get(key, [inner]))
        ):
            wrong.append(".".join(filter(None, (section, key, inner))))
    return wrong


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_every_key_and_flag_that_a_page_names_exists(path):
    assert wrong_names(path.read_text(encoding="utf-8")) == []


@pytest.mark.parametrize("name", ["loop.max_round", "reader.config.shortlists", "reader.training.rate", "--limits"])
def test_a_wrong_one_is_noticed(name):
    assert wrong_names(f"Set `{name}` to 1.") == [name]
    assert wrong_names(f"hfselftrain train --{name.lstrip('-')}=1") == [name]


@pytest.mark.parametrize("heading", TABLES)
def test_a_table_of_keys_has_just_the_codes_keys_and_their_defaults(heading):
    rows = key_table(page("recipes.md"), heading)
    assert rows.keys() == TABLES[heading].keys()
    for key, row in rows.items():
        stated = yaml.safe_load(row.get("default", "").strip("`")) if " " not in row.get("default", " ") else ...
        # A default of None is filled in later, from the task or the other keys.
        assert stated is ... or TABLES[heading][key] == [None] or set(TABLES[heading][key]) == {stated}, key


def test_the_decoding_keys_the_built_in_models_options_and_a_sweeps_keys():
    decoding = key_table(page("recipes.md"), "`reader`, `generator` and `teacher`")["decoding"]["meaning"]
    assert set(re.findall(r"`(\w+)`", decoding)) == FREE_SECTIONS["decoding"].keys()
    assert key_table(page("models.md"), "Architectures").keys() <= ARCHITECTURES.keys()
    assert [key for key in ARCHITECTURES | RULES if not re.search(rf"`{key}[`:]", page("models.md"))] == []
    assert key_table(page("sweeps.md"), "Many runs in one table").keys() == {"extends", *defaults(Sweep)}


@pytest.mark.parametrize("command", [name for name, flags in FLAGS.items() if flags])
def test_a_flag_is_in_the_manual_and_is_a_keyword_of_its_function(command):
    manual = "".join(path.read_text(encoding="utf-8") for path in PAGES)
    parameters = inspect.signature(getattr(commands, command, load_examples)).parameters
    keywords = {*parameters, *(inspect.signature(load_examples).parameters if "reading" in parameters else ())}
    for flag in FLAGS[command]:
        name = flag.removeprefix("--").removeprefix("no-")
        assert re.search(rf"--(no-)?{name}(?![\w-])", manual), flag
        assert name.replace("-", "_") in keywords


def test_no_flag_has_a_default_beside_its_functions():
    assert vars(build_parser().parse_args(["ask", "run", "docs"])) == {
        "command": "ask",
        "model": "run",
        "files": ["docs"],
    }
    choices = build_parser()._subparsers._group_actions[0].choices["answer"]._option_string_actions["--task"].choices
    assert list(choices) == list(TASKS)
