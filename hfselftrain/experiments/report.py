"""The files that a sweep leaves beside its runs."""

from filelock import FileLock

from ..errors import UsageError
from ..runs.layout import ROLES
from .figures import draw
from .results import collect
from .sweep import Sweep
from .tables import long_rows, markdown, write_csv


def write_report(sweep: Sweep) -> str:
    """Write results.csv, results.md and a figure for each role, from the runs that have finished. Gives the tables."""
    try:
        sweep.path.mkdir(parents=True, exist_ok=True)
        with FileLock(sweep.path / ".report.lock"):  # shards may end together
            results = collect(sweep)
            tables = markdown(sweep, results)
            write_csv(sweep.path / "results.csv", long_rows(sweep, results))
            (sweep.path / "results.md").write_text(tables, encoding="utf-8")
            for role in ROLES:
                if finished := [result for result in results if result.role == role and result.runs]:
                    draw(sweep, finished, sweep.path / f"{role}.png")
    except OSError as error:
        raise UsageError(f"output_dir '{sweep.path}' cannot be used: {error}") from error
    return tables
