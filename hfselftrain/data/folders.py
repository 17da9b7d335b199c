"""Which files of a folder are read."""

import os
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

from .files import format_of, printable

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
        paths = sorted(self._walk(folder, notes))
        chosen = [path for path in paths if self.takes(path.relative_to(folder), suffixes, notes)]
        notes["links to nothing, skipped"] += sum(not path.is_file() for path in chosen)
        return list(filter(Path.is_file, chosen))

    def takes(self, relative: PurePath, suffixes: Collection[str], notes: Counter[str]) -> bool:
        suffix = format_of(relative.name)
        if relative.name.startswith(HIDDEN) or any(map(self._is_skipped, relative.parts[:-1])):
            notes["hidden files, skipped"] += 1
        elif _matches(relative, self.exclude) or (self.include and not _matches(relative, self.include)):
            notes["files left out by include or exclude"] += 1
        elif suffix not in suffixes:
            notes[f"files of a format that is not read ({printable(suffix) or 'no suffix'}), skipped"] += 1
        else:
            return True
        return False

    def _is_skipped(self, folder: str) -> bool:
        is_named = any(folder in pattern.split("/") for pattern in self.include)
        return (folder.startswith(HIDDEN) or folder in VENDORED) and not is_named

    def _walk(self, folder: Path, notes: Counter[str]) -> Iterator[Path]:
        def note_closed(error: OSError) -> None:
            notes[f"{error.filename} cannot be opened, skipped"] += 1

        for place, folders, names in os.walk(folder, onerror=note_closed):
            for name in folders[:]:
                if self._is_skipped(name):
                    notes["hidden and vendored folders, skipped"] += 1
                    folders.remove(name)
                elif Path(place, name).is_symlink():
                    notes["links to folders, skipped"] += 1
            yield from (Path(place, name) for name in names)


def _matches(relative: PurePath, patterns: Sequence[str]) -> bool:
    """Like .gitignore: a pattern with no slash fits a name at any depth, and a folder stands for its content."""
    paths = [path.as_posix() for path in (relative, *relative.parents[:-1])]
    for pattern in (pattern.removeprefix("./").rstrip("/") for pattern in patterns):
        forms = {pattern.lstrip("/"), pattern.lstrip("/").replace("**/", "")}
        if any(fnmatchcase(text, form) for form in forms for text in (paths if "/" in pattern else relative.parts)):
            return True
    return False
