import io
import json
import zipfile

import pptx
import pytest
from fpdf import FPDF

from hfselftrain import UsageError, load_examples
from hfselftrain.data import files
from tests.data.documents.test_documents import CAFE, YARD, load, texts


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def docx():
    heading = '<w:p><w:pPr><w:pStyle w:val="Heading1"/></w:pPr><w:r><w:t>The yard</w:t></w:r></w:p>'
    body = f"{heading}<w:p><w:del><w:r><w:delText>Draft.</w:delText></w:r></w:del><w:r><w:t>{YARD}</w:t></w:r></w:p>"
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    return zipped({"word/document.xml": f'<w:document xmlns:w="{space}"><w:body>{body}</w:body></w:document>'})


def slides():
    deck, content = pptx.Presentation(), io.BytesIO()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = "The yard", YARD
    deck.save(content)
    return content.getvalue()


def notebook():
    cell = {"cell_type": "markdown", "id": "a", "metadata": {}, "source": ["# The yard\n", YARD]}
    return json.dumps({"nbformat": 4, "nbformat_minor": 5, "metadata": {}, "cells": [cell]})


def rst():
    return f".. _yard:\n\nThe yard\n========\n\n.. a comment\n\n{YARD.replace('gate', ':ref:`gate <g>`')}\n"


def folder():
    return zipped({"docs/yard.md": f"# The yard\n{YARD}", "__MACOSX/docs/._yard.md": "\0", "docs/logo.png": "\0"})


@pytest.mark.parametrize(
    ("name", "make"), [("a.docx", docx), ("a.pptx", slides), ("a.ipynb", notebook), ("a.rst", rst), ("a.zip", folder)]
)
def test_every_format_gives_the_passage_under_its_heading(tmp_path, name, make):
    assert [(row["title"], row["context"]) for row in load(tmp_path, name, make())] == [("The yard", YARD)]


def test_rst_includes_no_other_file(tmp_path):
    (tmp_path / "secret").write_text("The code is 1234.")
    assert texts(tmp_path, "a.rst", f"{YARD}\n\n.. include:: {tmp_path / 'secret'}\n") == [YARD]


def test_a_zip_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 10_000)
    (tmp_path / "a.zip").write_bytes(zipped({"a.txt": "a " * 10_000}))
    with pytest.raises(UsageError, match="the limit of one file"):
        load_examples(tmp_path / "a.zip")


def test_a_pdf_loses_its_contents_page_and_keeps_a_footnote_out_of_the_sentence(tmp_path):
    pdf = FPDF()
    pdf.add_page()
    pdf.set_font("helvetica", size=11)
    for page, name in enumerate(["The yard", "The cafe", "Fees", "Tides", "Tools", "Keys", "Maps", "Index"], 2):
        pdf.text(20, 20 + 8 * page, f"{name} {'.' * 60} {page}")
    first, second = YARD.split(" under a hull ")
    for text in (f"{first} under a", f"hull {second} {CAFE}"):
        pdf.add_page()
        pdf.set_font(size=11)
        pdf.set_y(50)
        pdf.multi_cell(150, 5, text, align="L")
        if text.startswith(first):
            pdf.set_font(size=7)
            pdf.text(10, 255, "1 Except on Sundays.")
    assert texts(tmp_path, "a.pdf", bytes(pdf.output())) == [f"{YARD} {CAFE}", "Except on Sundays."]
