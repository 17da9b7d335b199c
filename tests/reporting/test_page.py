import html
import os
import re
import shutil
import subprocess

import pytest

from hfselftrain import Generator, load_reader
from hfselftrain.data.schema import make_example, to_dataset
from hfselftrain.generators.base import Draft
from hfselftrain.reporting.summary import verdict
from hfselftrain.runs.layout import Run
from tests.support import tiny_trainer

MARKUP = "<script>document.title = 'ran'</script> {{ 7 * 7 }} <img src=x> &amp; {% raw %}"


class Asks(Generator):
    def __init__(self, question):
        self.question = question

    def draft(self, passages, sources, count):
        return [[Draft(self.question.replace("NUMBER", str(source.start)), source)] for source in sources]


def report(folder, question):
    passages = [
        make_example(f"Ada sold {MARKUP} boat {number}. Hugo found it.", document=MARKUP) for number in range(4)
    ]
    data = {"unlabeled_dataset": to_dataset(passages)}
    oracle = {"side": "qa", "keep_top": None}
    loop = {"max_rounds": 1, "candidates_per_pick": 2}
    metrics = tiny_trainer(
        folder, load_reader("word-count"), Asks(question), oracle=oracle, data=data, loop=loop
    ).train()
    return metrics, folder / "report.html"


def cells(page, label):
    return re.findall(r"<td>(?:<b>)?(.*?)<", re.search(rf"<tr><th>(?:<b>)?{label}<.*?</tr>", page)[0])


def test_the_page_holds_the_runs_own_figures(run):
    page, metrics = (run / "report.html").read_text(encoding="utf-8"), Run(run).read_metrics()
    assert verdict(metrics, "reader") in html.unescape(page)
    assert cells(page, "gold_only")[0] == f"{metrics['reader']['test']['gold_only']['map']:.3f}"
    assert cells(page, "chosen") == ["4", "8"]
    assert cells(page, "generated") == [str(entry["candidates"]["generated"]) for entry in metrics["rounds"][1:]]
    assert re.search(r'<th>who</th><td><div class="labelled".*?</i>(\d+)%', page)[1] == "100"
    assert page.count("<circle") == 2 * (3 + 3)
    assert not re.search(r"(src|href)=", page)


def test_a_round_in_which_every_pair_is_dropped_ends_the_run_and_says_why(tmp_path):
    metrics, path = report(tmp_path, "?")
    assert metrics["stop_reason"] == "round 1 had no new candidate (8 generated; dropped: 8 blank)"
    page = path.read_text(encoding="utf-8")
    assert (cells(page, "dropped: blank"), cells(page, "chosen")) == (["8"], ["0"])
    assert "dev also chose the round" in page


def test_in_a_browser_users_text_stays_text(tmp_path):
    browser = shutil.which("chromium") or pytest.skip("needs chromium")
    _, path = report(tmp_path / "run", f"Who sold {MARKUP} NUMBER?")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    shown = subprocess.run([browser, *flags, "--dump-dom", path.as_uri()], capture_output=True, check=True, timeout=120)
    dom = shown.stdout.decode()
    assert "<title>run: hfselftrain report</title>" in dom
    assert not re.search("<script|<img", dom)
    articles = [html.unescape(re.sub("<.*?>", "", part)) for part in re.findall("<article>(.*?)</article>", dom, re.S)]
    assert len(articles) == 8
    assert all(article.count(MARKUP) == 3 for article in articles)
    assert "<mark>Hugo found it.</mark>" in dom
