"""Which files of a folder are read."""

import os
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from .files import file_suffix

HIDDEN = (".", "~$", "__MACOSX")
# Other people's code, and the copies and assets that Sphinx puts beside its pages.
VENDORED = ("node_modules", "bower_components", "vendor", "site-packages", "venv", "__pycache__", "_sources", "_static")


@dataclass
class Selection:
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()

    def files(self, folder: Path, suffixes: Collection[str], notes: Counter[str] | None = None) -> list[Path]:
        """In the order of their paths. `notes` counts the others."""
        notes = Counter() if notes is None else notes
        kept = []
        for path in sorted(self._walk(folder, notes)):
            relative, suffix = path.relative_to(folder), file_suffix(path.name)
            if path.name.startswith(HIDDEN):
                notes["hidden files, skipped"] += 1
            elif _matches(relative, self.exclude) or (self.include and not _matches(relative, self.include)):
                notes["files left out by include or exclude"] += 1
            elif suffix not in suffixes:
                notes[f"files of a format that is not read ({suffix or 'no suffix'}), skipped"] += 1
            elif not path.is_file():
                notes["links to nothing, skipped"] += 1
            else:
                kept.append(path)
        return kept

    def _walk(self, folder: Path, notes: Counter[str]) -> Iterator[Path]:
        def note_closed(error: OSError) -> None:
            notes[f"{error.filename} cannot be opened, skipped"] += 1

        for place, folders, names in os.walk(folder, onerror=note_closed):
            for name in folders[:]:
                is_named = any(name in pattern.split("/") for pattern in self.include)
                if (name.startswith(HIDDEN) or name in VENDORED) and not is_named:
                    notes["hidden and vendored folders, skipped"] += 1
                    folders.remove(name)
                elif Path(place, name).is_symlink():
                    notes["links to folders, skipped"] += 1
            yield from (Path(place, name) for name in names)


def _matches(relative: Path, patterns: Sequence[str]) -> bool:
    """Like .gitignore: a pattern with no slash fits a name at any depth, and a folder stands for its content."""
    paths = [path.as_posix() for path in (relative, *relative.parents[:-1])]
    for pattern in (pattern.removeprefix("./").rstrip("/") for pattern in patterns):
        forms = {pattern.lstrip("/"), pattern.lstrip("/").replace("**/", "")}
        if any(fnmatchcase(text, form) for form in forms for text in (paths if "/" in pattern else relative.parts)):
            return True
    return False
