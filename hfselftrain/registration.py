"""Make `import hfselftrain` enough for the Auto classes, without making it import torch.

Registering needs torch, which `--help` must not wait for, and transformers has no plug-in entry point. So nothing
plainer than an import hook keeps both promises.
"""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType


def register_models_with_transformers() -> None:
    """Register the architectures now if transformers is loaded, or else as soon as it is."""
    if "transformers" in sys.modules:
        import_module("hfselftrain.models")
    else:
        sys.meta_path.insert(0, _AfterTransformers())


class _AfterTransformers:
    """An import hook that adds one step to the loading of transformers, then removes itself."""

    searching = False

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != "transformers" or self.searching:
            return None
        self.searching = True
        try:
            spec = find_spec(name)
        finally:
            self.searching = False
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_register(module: ModuleType) -> None:
            execute(module)
            sys.meta_path.remove(self)
            import_module("hfselftrain.models")

        spec.loader.exec_module = execute_and_register  # type: ignore[method-assign]
        return spec
