"""The marks of MkDocs, Docusaurus, MDX, kramdown, Liquid and Hugo, taken out of Markdown. Their text stays."""

import re
from collections.abc import Iterator, Mapping
from itertools import groupby

from .blocks import is_closed

FENCE = re.compile(r"[ \t>]*(?:(?:[-*+]|\d+\.) +)?(`{3,}(?!.*`)|~{3,})")
INLINE_CODE = re.compile(r"(``[^`\n]*``|`[^`\n]+`)")
# These indent what they hold.
INDENTING = re.compile(r'( *)(?:(?:!!!|\?\?\?\+?) +([\w-]+)[\w -]*|===[+!]{0,2} +(?="))(?:"(.*)")? *')
DIRECTIVE = re.compile(r" *(?::{3,}|/{3,}) *\{?[\w-]*\}?(?:\{[^}]*\})?[ |]*\[?(.*?)\]?")
HIGHLIGHT = re.compile(r"( *)(?:\{%-? *(?:end)?highlight\b.*%\}|\{\{[<%] */?highlight\b.*\}\}) *")
MODULE_LINE = re.compile(r"import +(?:['\"]|[\w{*].* from +['\"]|\{[^}]*$)|export +(?:const|default|function|let) ")
COMMENT = re.compile(
    r"\{%-? *comment *-?%\}.*?(?:\{%-? *endcomment *-?%\}|\Z)|\{/\*.*?(?:\*/\}|\Z)|\{::comment\}.*?(?:\{:/\w*\}|\Z)",
    re.DOTALL,
)
COMPONENT = re.compile(
    r"""<(/?)([A-Z][\w.]*)((?:[^<>{}"']|"[^"]*"|'[^']*'|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}){0,4000}+)>"""
)
MARKS = re.compile(
    r"\{\{[<%][^{}]*[>%]\}\}|\{%[^{}]*%\}"  # statements and shortcodes
    r"|\{:[^{}\n]*\}|\{ ?[#.][A-Za-z][^{}\n]*\}|(?<=\))\{ ?\w+=[^{}\n]*\}"  # attributes
    r"|(?<=>)[ ]?\[![A-Za-z]+\][-+]?|\[\^[\w-]+\]:?|^\[\[?_?(?:TOC|toc)_?\]?\]$|^\*\[[^\]\n]+\]:.*|^ *--8<--.*"
    r"|:(?:material|fontawesome|octicons|simple)-[\w-]+:|(?<=^[-*+] )\[[ xX]\] ",
    re.MULTILINE,
)
LINK_TARGET = re.compile(r"(?<=\]\()[^()\n]{0,500}\{\{[^()\n]{0,500}(?=\))")
SITE_VARIABLE = re.compile(r"\{\{-? *(site|page)\.([\w.]+)[^{}]*\}\}")  # "{{ name }}" may be what a page is about
EMPHASIS = re.compile(r"(?<![\w=])==(?=\w)([^=\n]+)==|(?<![\w+])\+\+(\w+(?:\+\w+)*)\+\+")
# Bold with spaces inside its stars, as converters write it. CommonMark leaves such stars as text.
LOOSE_BOLD = re.compile(r"^([ \t]*(?:[-*+] +|\d+\. +)?)\*\* +([^*\n]{1,500}?) *\*\*(?!\w)", re.MULTILINE)
EMPTY_ANCHOR = re.compile(r'<a (?:name|id)="[^"\n]*"></a>')


def to_commonmark(text: str, variables: Mapping[str, str]) -> str:
    """`variables` are those of its front matter."""
    components = set(re.findall(r"</([A-Z][\w.]*)>", text))
    return "".join(
        part if is_code else _without_marks(part, variables, components)
        for is_code, lines in groupby(_lines(text), key=lambda line: line[0])
        for part in ["".join(f"{line}\n" for _, line in lines)]
    )


def _lines(text: str) -> Iterator[tuple[bool, str]]:
    """Each line, and whether it is fenced code. Admonitions and tabs become their title and plain blocks."""
    indents: list[int] = []  # of the open admonitions
    fence, in_module = "", False
    for line in text.split("\n"):
        if indents:
            line = line.expandtabs(4)
        while indents and line.strip() and not fence and len(line) - len(line.lstrip()) <= indents[-1]:
            indents.pop()
            yield False, ""
        depth = len(line) - len(line.lstrip())
        line = line[min(depth, 4 * len(indents)) :]
        if (highlight := HIGHLIGHT.fullmatch(line)) and fence in ("", "~~~~~~"):
            line = f"{highlight[1]}~~~~~~"
        marks = FENCE.match(line)
        if fence or marks:
            yield True, line
            is_end = marks and fence and marks[1].startswith(fence) and not line[marks.end() :].strip()
            fence = "" if is_end else fence or (marks[1] if marks else "")
        elif in_module or MODULE_LINE.match(line):
            in_module = bool(line.strip()) and not re.search(r"""['"];?\s*$|^\S*[});]$""", line)
        elif len(line) < 500 and (opening := INDENTING.fullmatch(line)):
            indents.append(depth)
            yield from _title(opening[1], opening[3] if opening[3] is not None else (opening[2] or "").capitalize())
        elif len(line) < 500 and (opening := DIRECTIVE.fullmatch(line.rstrip())):
            yield from _title(" " * (len(line) - len(line.lstrip())), opening[1])
        else:
            yield False, line


def _title(indent: str, title: str) -> Iterator[tuple[bool, str]]:
    return ((False, line) for line in ("", indent + title + ":" * bool(title and not is_closed(title)), ""))


def _without_marks(text: str, variables: Mapping[str, str], components: set[str]) -> str:
    def component(tag: re.Match[str]) -> str:
        if not (tag[2] in components or tag[3].endswith("/") or "=" in tag[3]):
            return tag[0]  # a placeholder, such as <Region>
        title = re.search(r"""\b(?:label|title)=["']([^"']*)""", tag[3])
        return f"\n\n{title[1]}:\n\n" if title and not tag[3].endswith("/") else ""

    def variable(match: re.Match[str]) -> str:
        name = match[2].rpartition(".")[2]
        return variables.get(name, name) if match[1] == "page" else name.replace("_", " ")

    parts = INLINE_CODE.split(LOOSE_BOLD.sub(r"\1**\2**", text))
    for place in range(0, len(parts), 2):
        part = LINK_TARGET.sub("#", MARKS.sub("", COMMENT.sub("", EMPTY_ANCHOR.sub("", parts[place]))))
        part = SITE_VARIABLE.sub(variable, COMPONENT.sub(component, part))
        parts[place] = EMPHASIS.sub(lambda match: match[1] or match[2], part)
    return "".join(parts)
