"""Publishing a run on the Hub: one repository for each role, the synthetic pairs and the index."""

import logging
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import HfApi, get_token

from ..errors import UsageError
from ..options import check_fields
from ..runs.layout import Run, saved_roles
from .cards import render_card

logger = logging.getLogger(__name__)


@dataclass
class HubConfig:
    """docs/recipes.md describes each key."""

    name: str | None = None
    private: bool = True
    data: bool = False
    every_round: bool = False

    def __post_init__(self) -> None:
        check_fields(self, "hub.")
        if self.name is None and (self.data or self.every_round):
            raise UsageError("hub.data and hub.every_round need hub.name, as in NAMESPACE/NAME")
        if self.name is not None and not re.fullmatch(r"\w[\w.-]*/\w[\w.-]{0,84}", self.name, re.ASCII):
            raise UsageError(f"'{self.name}' is no name for the Hub; write NAMESPACE/NAME, in letters, digits and -_.")

    def check_token(self) -> None:
        if self.name is not None and not get_token():
            raise UsageError(f"pushing to '{self.name}' needs a token; run `hf auth login`, or set HF_TOKEN")


def push_run(run: Run, hub: HubConfig, index: bool = False) -> list[str]:
    """The addresses of the repositories."""
    run.check_finished()
    if index and not run.index.is_dir():
        raise UsageError(f"'{run.path}' has no index to push")
    has_data = hub.data and run.synthetic.stat().st_size > 0
    if hub.data and not has_data:
        logger.warning("The run chose no generated pair, so there is no data set to push.")
    hub.check_token()
    addresses = []
    for part in (*saved_roles(run.read_metrics()), *["data"] * has_data, *["index"] * index):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            if part == "data":
                shutil.copy(run.synthetic, folder / "train.jsonl")
            else:
                shutil.copytree(run.index if part == "index" else run.role(part), folder, dirs_exist_ok=True)
            (folder / "README.md").write_text(render_card(run, part, f"{hub.name}-{part}"), encoding="utf-8")
            addresses.append(push_folder(folder, hub, part))
    return addresses


def push_folder(folder: Path, hub: HubConfig, part: str, revision: str | None = None) -> str:
    api, name, kind = HfApi(), f"{hub.name}-{part}", "dataset" if part in ("data", "index") else "model"
    try:
        address = api.create_repo(name, repo_type=kind, private=hub.private, exist_ok=True)
        is_private = api.repo_info(name, repo_type=kind).private
        if hub.private and not is_private:
            raise UsageError(f"'{name}' exists and is public; take another name, or push with --public (hub.private)")
        if is_private and not hub.private:
            logger.warning("'%s' exists and is private; it stays so until you change its settings.", name)
        if revision is not None:
            api.create_branch(name, branch=revision, repo_type=kind, exist_ok=True)
        message = f"Upload {revision or 'the ' + part} with hfselftrain"
        api.upload_folder(repo_id=name, repo_type=kind, folder_path=folder, revision=revision, commit_message=message)
    except UsageError:
        raise
    except Exception as error:  # the Hub client and its HTTP library share no base class
        raise UsageError(f"'{name}' could not be pushed: {' '.join(str(error).split())[:300]}") from error
    return str(address)
