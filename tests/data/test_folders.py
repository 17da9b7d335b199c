import pytest

from hfselftrain import load_examples


@pytest.mark.parametrize(
    ("patterns", "expected"),
    [
        ({}, ["a.md", "b.txt", "guide/c.md", "guide/old/d.md"]),
        ({"include": ["*.md"], "exclude": ["old"]}, ["a.md", "guide/c.md"]),
        ({"include": ["**/*.md"], "exclude": "guide/old/"}, ["a.md", "guide/c.md"]),
        ({"include": ["guide/**"]}, ["guide/c.md", "guide/old/d.md"]),
        ({"include": ["vendor/*"]}, ["vendor/f.md"]),
    ],
)
def test_patterns_choose_a_folders_files(tmp_path, patterns, expected):
    for name in ("a.md", "b.txt", "guide/c.md", "guide/old/d.md", ".git/e.md", "vendor/f.md"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"This is {name}.")
    assert load_examples(tmp_path, **patterns)["document"][:] == expected
