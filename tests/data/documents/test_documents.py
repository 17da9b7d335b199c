import random
import textwrap

import pytest
from fpdf import FPDF

from hfselftrain import UsageError, load_examples
from hfselftrain.data.documents.passages import cut, split_passages
from hfselftrain.data.schema import candidate_spans
from tests.support import rows_of

YARD = (
    "The yard opens at six, and the first boats are lifted out of the water soon after. Visitors must sign the book at "
    "the gate. Anyone who works under a hull wears a hard hat, and the foreman checks the props before work begins."
)
CAFE = "The cafe is on the pier & sells well-known cakes. It closes when the last ferry has left the harbour."
PAGES = {
    "wrapped.txt": f"The yard\n\n{textwrap.fill(YARD, 60)}\n\nThe cafe\n{textwrap.fill(CAFE, 35)}\n",
    "underlined.txt": f"The yard\n========\n{YARD}\n\nThe cafe\n--------\n\n{CAFE}",
    "lines.txt": f"The yard\n{YARD}\nThe cafe\n{CAFE}",
    "page.md": "---\nlayout: page\n---\n# The yard\n{% include banner.html %}\n"
    + textwrap.fill(YARD, 60).replace("hard", "**hard**").replace("gate", "[gate](gate.md)")
    + f"\n<!-- draft -->\n\n## The cafe\n\n{CAFE}",
    "page.html": "<!doctype html><style>p {}</style><nav>Home</nav><h1>The yard<a class=headerlink>¶</a></h1>"
    + f"<div><p>{YARD.replace('hard', '<b>ha</b>rd')}<h2>The cafe</h2>{CAFE.replace('&', '&amp;')}</div>"
    + "<script>go()</script><footer>© Us</footer>",
}


def load(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return rows_of(load_examples(tmp_path / name))


def sentences(row):
    return [span.of(row["context"]) for span in candidate_spans(row)]


@pytest.mark.parametrize("name", PAGES)
def test_every_format_gives_the_same_passages_under_their_headings(tmp_path, name):
    rows = load(tmp_path, name, PAGES[name])
    below = "The cafe" if name in ("wrapped.txt", "lines.txt") else "The yard > The cafe"  # those have no levels
    assert [(row["title"], row["context"]) for row in rows] == [("The yard", YARD), (below, CAFE)]


def test_a_pdf_loses_its_running_heads_and_joins_a_paragraph_across_pages(tmp_path):
    pdf = FPDF()
    broken = textwrap.fill(YARD, 60).replace("water soon", "wa-\nter soon", 1).splitlines()
    pages = [
        [("The yard", 18), ("\n".join(broken[:3]), 11)],
        [("\n".join(broken[3:]), 11), ("The cafe", 18), (CAFE, 11)],
    ]
    for number, boxes in enumerate(pages, 1):
        pdf.add_page()
        pdf.set_font("helvetica", size=9)
        pdf.text(10, 10, f"Handbook, page {number}")
        pdf.set_y(50)
        for text, size in boxes:
            pdf.set_font(size=size)
            pdf.multi_cell(150, 5, text, align="L")
            pdf.ln(12)
    rows = load(tmp_path, "a.pdf", bytes(pdf.output()))
    assert [(row["title"], row["context"]) for row in rows] == [("The yard", YARD), ("The cafe", CAFE)]
    with pytest.raises(UsageError, match=r"a\.pdf cannot be read"):
        load(tmp_path, "a.pdf", b"%PDF-1.4 cut short")


def test_list_items_and_table_rows_are_sentences_of_the_paragraph_before(tmp_path):
    page = "---\ntitle: 'Fares: 2025'\n---\nBring:\n\n- a coat\n- `{% raw %}`\n\n| age | fare |\n|--|--|\n| 9 | free |"
    (row,) = load(tmp_path, "a.md", page)
    assert (row["title"], sentences(row)) == (
        "Fares: 2025",
        ["Bring:", "a coat", "{% raw %}", "age: 9; fare: free"],
    )


def test_a_table_of_contents_is_left_out_and_counted_but_a_list_that_says_more_is_kept(tmp_path, caplog):
    piers = ["North", "South", "East", "West", "Old"]
    contents = "".join(f"- [{pier} pier](#{pier})\n  - [Fares](#fares)\n" for pier in piers)
    hours = "".join(f"1. [{pier} pier](#{pier}) opens at six\n" for pier in piers)
    (row,) = load(tmp_path, "a.md", f"{contents}\n# Hours\n\n{hours}")
    assert sentences(row) == [f"{step}. {pier} pier opens at six" for step, pier in enumerate(piers, 1)]
    assert "lists of links, left out as navigation: 1" in caplog.text


def test_chinese_is_unwrapped_without_spaces_and_split_into_sentences(tmp_path):
    (row,) = load(tmp_path, "a.txt", "他来了。她\n走了。")
    assert sentences(row) == ["他来了。", "她走了。"]


def test_a_folder_passes_over_files_of_other_content_by_name(tmp_path, caplog):
    for name, text in {"a.md": CAFE, "sitemap.xml": "<urlset/>", "package.json": '{"name": "docs"}'}.items():
        (tmp_path / name).write_text(text)
    assert load_examples(tmp_path)["context"][:] == [CAFE]
    assert all(f"{name} holds no questions or text" in caplog.text for name in ("sitemap.xml", "package.json"))


@pytest.mark.parametrize("seed", range(30))
def test_no_word_is_lost_and_no_passage_is_too_long(seed):
    rng = random.Random(seed)
    words = ["Ada", "won", "it.", "é", "x" * 900, "1.", "\n", "\n\n"]
    text = " ".join(rng.choices(words, [9, 9, rng.choice([0, 5]), 1, 0.1, 1, 1, rng.choice([0, 1])], k=2000))
    found, heading = [], ""
    for passage in split_passages(text):
        found += passage.heading.replace(":", "").split() * (passage.heading != heading)
        heading = passage.heading
        assert len(passage.text) <= 3000
        parts = list(cut(passage, 300))
        assert all(len(part.text) <= 300 or len(part.sentences) == 1 for part in parts)
        found += [word for part in parts for span in part.sentences for word in span.of(part.text).split()]
    letters = iter("".join(found))  # a list's introduction is repeated in each of its parts
    assert all(letter in letters for letter in "".join(text.split()))
    assert len("".join(found)) < 1.1 * len("".join(text.split()))


def texts(tmp_path, name, content):
    return [row["context"] for row in load(tmp_path, name, content)]


@pytest.mark.parametrize(
    ("page", "wanted"),
    [
        ("Never paste a <script> tag.\n\nThe gate shuts.", ["Never paste a <script> tag.", "The gate shuts."]),
        ("Connect to <hostname> first.", ["Connect to <hostname> first."]),
        ('!!! note "Tides"\n\n    The slip floods.', ["Tides:\nThe slip floods."]),
        (":::tip\nThe slip floods.\n:::", ["The slip floods."]),
        ("The slip floods.\n{: .warning}", ["The slip floods."]),
        ("{% if x %}The slip floods.{% endif %}{% comment %}Draft.{% endcomment %}", ["The slip floods."]),
        ("import Tabs from '@theme/Tabs';\n\n<Tabs>\n\nThe slip floods.\n\n</Tabs>", ["The slip floods."]),
        (' ** [Depth](#d) **   <a name="d"></a>\nIn metres.', ["Depth: In metres."]),
        ("Run this:\n\n```sh\nlift --all\n  --now\n```", ["Run this:\nlift --all\n  --now"]),
        ("Do this:\n\n3. Moor.\n4. Pay.", ["Do this:\n3. Moor.\n4. Pay."]),
        ("# Fees\n\nThe following fees apply.\n\n## Day\n\nTen pounds.", ["The following fees apply.\nTen pounds."]),
    ],
)
def test_markdown_leaves_its_text_and_none_of_its_marks(tmp_path, page, wanted):
    assert texts(tmp_path, "a.md", page) == wanted


@pytest.mark.parametrize(
    ("page", "wanted"),
    [
        ("<p>It holds 10<sup>3</sup> litres.", ["It holds 10^3 litres."]),
        ("<p>It costs <del>9</del> 7 pounds.<p hidden>Draft.", ["It costs 7 pounds."]),
        ("<div>" * 3000 + "The slip floods.", ["The slip floods."]),
        (
            "<table><tr><th>Boat<th>Day<th>Fee<tr><td rowspan=2>Dinghy<td>Mon<td>4<tr><td>Tue<td>5</table>",
            ["Boat: Dinghy; Day: Mon; Fee: 4\nBoat: Dinghy; Day: Tue; Fee: 5"],
        ),
    ],
    ids=["power", "struck", "unclosed", "rowspan"],
)
def test_html_is_read_as_a_browser_shows_it(tmp_path, page, wanted):
    assert texts(tmp_path, "a.html", page) == wanted


def test_each_part_of_a_long_table_has_its_introduction_and_whole_rows(tmp_path):
    lines = "".join(f"| berth {number} | {number} metres |\n" for number in range(200))
    parts = texts(tmp_path, "a.md", f"# Berths\n\nThese are free:\n\n| Name | Length |\n|-|-|\n{lines}")
    assert len(parts) > 3 and all(part.startswith("These are free:\nName: berth") for part in parts)
    rows = [row for part in parts for row in part.splitlines()[1:]]
    assert rows == [f"Name: berth {number}; Length: {number} metres" for number in range(200)]


def test_repeated_text_is_kept_once_and_belongs_to_all_its_documents(tmp_path):
    for name in ("a.md", "b.md", "c.md"):
        (tmp_path / name).write_text(CAFE)
    (row,) = load_examples(tmp_path)
    assert (row["document"], row["also_in"]) == ("a.md", ["b.md", "c.md"])


def test_a_bad_file_in_a_folder_is_named_and_skipped(tmp_path, caplog):
    (tmp_path / "a.md").write_text(CAFE)
    (tmp_path / "b.docx").write_bytes(b"PK cut short")
    assert load_examples(tmp_path)["context"][:] == [CAFE]
    assert "b.docx cannot be read" in caplog.text


def test_markdown_past_the_nesting_limit_is_refused(tmp_path):
    with pytest.raises(UsageError, match="nested more than 100 deep"):
        load(tmp_path, "a.md", "> " * 300 + CAFE)
