"""The commands' arguments."""

import argparse
from collections.abc import Sequence
from typing import Any, NoReturn

from .. import __version__
from ..errors import UsageError
from ..shipped import shipped_names

MODEL_HELP = "a run folder, pretrained, a model folder, a Hub id or a baseline such as word-count"
FILE_HELP = "a file, a folder or a Hub data set (NAMESPACE/NAME[:CONFIG][:SPLIT])"
TRAIN_EXAMPLES = """\
Set any recipe key with --key.sub=value; docs/recipes.md lists them all.

examples:
  hfselftrain train quickstart
  hfselftrain train --data.train=questions.json --data.unlabeled=docs/ --output_dir=runs/mine
  hfselftrain train wikiqa/lstm --loop.max_rounds=2 --oracle.heuristics=[minimax]"""

SWEEP_EXAMPLES = """\
--seeds, --output_dir and --recipe replace the sweep's own. Any recipe key, as --key.sub=value, holds for all runs.

examples:
  hfselftrain sweep wikiqa/tables --seeds=0,1,2
  CUDA_VISIBLE_DEVICES=1 hfselftrain sweep grid.yaml --shard 2/4"""
ADDING_KEYS = [f"data.{key}" for key in ("train", "dev", "test", "unlabeled", "include", "exclude")]  # if repeated
OWN_FLAGS = {"train": ("help",), "sweep": ("help", "shard", "only", "collect")}  # their other flags are keys


class Parser(argparse.ArgumentParser):
    """A flag that is not given is left out, so that its default is the function's."""

    def __init__(self, **options: Any) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(**options, formatter_class=formatter, argument_default=argparse.SUPPRESS)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see `{self.prog} --help`)")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1")
    return int(text)


def columns(text: str) -> dict[str, str]:
    pairs = [item.partition("=") for item in text.split(",")]
    if not all(name.strip() for _, _, name in pairs):
        raise argparse.ArgumentTypeError(f"{text!r} is not like question=Frage,answer=Antwort")
    return {part.strip(): name for part, _, name in pairs}


def shard(text: str) -> tuple[int, int]:
    place, _, count = text.partition("/")
    if not (place.isdecimal() and count.isdecimal() and 1 <= int(place) <= int(count)):
        raise argparse.ArgumentTypeError(f"{text!r} is not like 1/4: the first of four")
    return int(place), int(count)


def system(text: str) -> tuple[str, str]:
    name, _, file = text.partition("=")
    if not (name and file):
        raise argparse.ArgumentTypeError(f"{text!r} is not like NAME=FILE")
    return name, file


def build_parser() -> Parser:
    parser = Parser(
        prog="hfselftrain",
        description="Train a reader that answers questions and a generator that asks them, from few labels.",
    )
    parser.add_argument("--version", action="version", version=f"hfselftrain {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, epilog: str | None = None) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, epilog=epilog, allow_abbrev=False)

    train = command("train", "run the self-training loop", epilog=TRAIN_EXAMPLES)
    train.usage = "%(prog)s [RECIPE] [--key.sub=value ...]"
    recipes = ", ".join(shipped_names("recipes"))
    train.add_argument("recipe", nargs="?", metavar="RECIPE", help=f"a YAML file, or {recipes}")

    ask = command("ask", "write question-answer pairs about text, as JSON Lines")
    ask.add_argument(
        "model", metavar="MODEL", help="a run folder, pretrained, a model folder, a Hub id or a baseline such as cloze"
    )
    ask.add_argument("files", nargs="+", metavar="FILE", help=FILE_HELP)
    ask.add_argument("--limit", type=positive, metavar="N", help="stop at N pairs, spread over the documents")
    ask.add_argument("--seed", type=int, help="for a generator that samples (default: 0)")
    ask.add_argument("--format", choices=("jsonl", "beir"), help="beir writes a retrieval test set")
    ask.add_argument("--output", metavar="FOLDER", help="with --format beir: a new folder to write to")
    ask.add_argument(
        "--standalone",
        action=argparse.BooleanOptionalAction,
        help="drop questions that mean nothing without their passage (default: only for beir)",
    )
    ask.add_argument("--exclude-trained", action="store_true", help="do not ask about passages that the run trained on")
    ask.add_argument("--check", action="store_true", help="keep only pairs that the run's reader answers alike")

    answer = command("answer", "answer the files' questions, or search their text for the answer to one, as JSON Lines")
    answer.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    answer.add_argument("files", nargs="*", metavar="FILE", help=f"{FILE_HELP}; a search of a run's index needs none")
    answer.add_argument("--question", metavar="TEXT", help="search the text for the answer to this")
    answer.add_argument("--question-file", metavar="FILE", help="likewise for each line, or a sheet's question column")
    answer.add_argument("--limit", type=positive, metavar="N", help="in a search: the N best answers (default: 1)")
    answer.add_argument(
        "--shortlist",
        type=positive,
        metavar="N",
        help="in a search: read the N passages that are ranked first (default: 10, or a passage reader's own)",
    )

    evaluate = command("evaluate", "score a model or its predictions on labelled data, as one JSON object")
    evaluate.add_argument("file", metavar="FILE", help=FILE_HELP)
    scored = evaluate.add_mutually_exclusive_group(required=True)
    scored.add_argument("--model", help=MODEL_HELP)
    scored.add_argument(
        "--predictions", metavar="FILE", help="the output of answer or ask, or SQuAD's id-to-answer JSON"
    )
    evaluate.add_argument(
        "--role",
        choices=("reader", "generator", "retriever"),
        help="default: what the predictions are; or else the whole search for passage, and the reader for other tasks",
    )
    evaluate.add_argument(
        "--questions",
        choices=("auto", "answerable", "mixed", "all"),
        help="which questions a ranking is scored on: those with a correct candidate (answerable), with a wrong one "
        "too (mixed), or all; auto is mixed for pooled candidates, as in TrecQA, and else answerable",
    )

    for subcommand in (ask, answer, evaluate):
        subcommand.add_argument(
            "--task",
            choices=("sentence", "span", "passage"),
            help="what an answer is (default: as the model or predictions have it)",
        )

    convert = command("convert", "write any supported input as JSON Lines of examples")
    convert.add_argument("files", nargs="+", metavar="FILE", help=FILE_HELP)

    push = command("push", "publish a run on the Hub as NAME-reader, NAME-generator and NAME-retriever")
    push.add_argument("run", metavar="RUN", help="the folder of a finished run")
    push.add_argument("name", metavar="NAMESPACE/NAME")
    push.add_argument("--data", action="store_true", help="also the generated pairs with their passages, as NAME-data")
    push.add_argument("--index", action="store_true", help="also the index, which holds all your text, as NAME-index")
    push.add_argument("--public", action="store_true", help="new repositories are private without this")

    sweep = command("sweep", "run a recipe for many settings and seeds, and compare them", epilog=SWEEP_EXAMPLES)
    sweep.add_argument("grid", metavar="GRID", help=f"a YAML file, or {', '.join(shipped_names('sweeps'))}")
    sweep.add_argument("--shard", type=shard, metavar="I/N", help="train only this share of the runs")
    sweep.add_argument("--only", action="append", metavar="ARM", help="train only this arm")
    sweep.add_argument("--collect", action="store_true", help="train nothing; report the runs that have finished")

    rate = command("rate", "have people rate generated questions, blind")
    steps = rate.add_subparsers(dest="step", required=True, metavar="STEP")
    make = steps.add_parser("make", help="write a shuffled sheet, and its key")
    make.add_argument("systems", nargs="+", type=system, metavar="NAME=FILE", help="each system's output of ask")
    make.add_argument("--sheet", required=True, metavar="FILE.csv")
    make.add_argument("--limit", type=positive, metavar="N", help="at most N questions of each system")
    make.add_argument(
        "--seed",
        type=int,
    )
    score = steps.add_parser("score", help="analyse filled sheets, as JSON")
    score.add_argument("sheets", nargs="+", metavar="SHEET", help="one for each rater: CSV or Excel")
    for step in (make, score):
        step.add_argument("--key", required=True, metavar="FILE", help="says which system asked each question")

    for subcommand in (ask, answer, evaluate, convert):
        subcommand.add_argument(
            "--columns",
            type=columns,
            metavar="PART=NAME,...",
            help="a table's own names: question=Frage,answer=Antwort",
        )
        subcommand.add_argument(
            "--documents",
            action="append",
            metavar="FILE",
            help="the text in which to find answers that have no context, or the passages to rank",
        )
        subcommand.add_argument("--label", choices=("answer", "document"), help="of a sheet that has both columns")
        subcommand.add_argument("--skip-bad-rows", action="store_true", help="list and count them, and go on without")
        for name, words in {"include": "read only", "exclude": "leave out"}.items():
            subcommand.add_argument(
                f"--{name}", action="append", metavar="PATTERN", help=f"{words} a folder's files that match"
            )
    return parser


def parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    """For `train` and `sweep`, `overrides` holds the recipe keys, written as --key=value or --key value."""
    rest = list(argv)
    overrides: dict[str, Any] = {}
    if own := OWN_FLAGS.get(rest[0] if rest else ""):
        words, rest = iter(argv), []
        for word in words:
            if not word.startswith("--") or word[2:].partition("=")[0] in own:
                rest.append(word)
                continue
            key, equals, value = word[2:].partition("=")
            if not equals and (value := next(words, "--")).startswith("--"):
                raise UsageError(f"--{key} needs a value, as in --{key}=VALUE")
            earlier = overrides.pop(key, None)  # the last one given is applied last
            overrides[key] = [earlier, value] if key in ADDING_KEYS and earlier not in (None, "null") else value
    parser = build_parser()
    arguments, extra = parser.parse_known_args(rest, argparse.Namespace(overrides=overrides))
    # argparse settles a list that may be empty at once, so it misses files that follow a flag.
    if extra and (arguments.command != "answer" or any(word.startswith("-") for word in extra)):
        parser.error(f"unrecognized arguments: {' '.join(extra)}")
    if extra:
        arguments.files = [*getattr(arguments, "files", ()), *extra]
    return arguments
