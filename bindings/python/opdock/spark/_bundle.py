"""Takes a model, with its config, mappings and plugins, from the driver to the executors.

Each file is sent once, named by its SHA-256. A worker then builds a tree of symlinks to them, under
their original names.
"""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from .. import Config, Model, Runtime, prefix
from .._arguments import PathName
from ._model_files import model_files

_PLUGIN_PATH = "OPDOCK_PLUGIN_PATH"
_MODELS_IN_A_WORKER = 4


@dataclass(frozen=True)
class Bundle:
    files: Mapping[str, str]
    """For each path in the tree, the name under which the file is sent."""
    model: str
    config: Config
    """Its paths, like the model's, are relative to the tree."""
    importer_options: Mapping[str, Any]

    def __hash__(self) -> int:
        return hash(tuple(self.files.items()))


def pack(model: Path, config: Config, options: Mapping[str, Any], store: Path) -> Bundle:
    """Copies the files into `store`, so that the originals may change or go."""
    model = model.resolve() if model.is_dir() else model.absolute()
    files = {f"model/{name}": file for name, file in model_files(model).items()}
    own = [prefix() / "lib/opdock/plugins", prefix() / "share/opdock/mappings"]
    installed = {folder.resolve() for folder in own if config.builtins}
    on_path = [entry for entry in os.environ.get(_PLUGIN_PATH, "").split(":") if entry]
    plugins = _third_party([*config.plugin_dirs, *on_path, *config.plugin_files], installed)
    mappings = _third_party(config.mapping_dirs, installed)
    config = replace(
        config,
        plugin_files=[],
        plugin_dirs=_add_folders(files, "plugins", map(_libraries, plugins)),
        mapping_dirs=_add_folders(files, "mappings", map(_mapping_files, mappings)),
    )
    names = {path: _stored(file, store) for path, file in sorted(files.items())}
    return Bundle(names, f"model/{model.name}", config, dict(options))


@lru_cache(maxsize=_MODELS_IN_A_WORKER)
def load(bundle: Bundle, store: Path, threads: int) -> Model:
    """Loads from the files that have arrived in `store`."""
    tree = store / f"opdock-tree-{hashlib.sha256(ascii(bundle.files).encode()).hexdigest()}"
    for path, name in bundle.files.items():
        (tree / path).parent.mkdir(parents=True, exist_ok=True)
        # The executor's other workers make the same links.
        with suppress(FileExistsError):
            (tree / path).symlink_to(store / name)
    with _without_plugin_path():
        runtime = Runtime(
            replace(bundle.config, plugin_dirs=[], mapping_dirs=[]),
            plugin_dirs=[tree / folder for folder in bundle.config.plugin_dirs],
            mapping_dirs=[tree / folder for folder in bundle.config.mapping_dirs],
            threads=threads,
        )
    return runtime.load(tree / bundle.model, **bundle.importer_options)


def _third_party(paths: Iterable[PathName], installed: set[Path]) -> list[Path]:
    """Each path once, but not those of opdock's own install, which every executor has."""
    real = dict.fromkeys(Path(path).resolve() for path in paths if os.path.exists(path))
    return [path for path in real if (path if path.is_dir() else path.parent) not in installed]


def _add_folders(
    files: dict[str, Path], kind: str, folders: Iterable[dict[str, Path]]
) -> list[PathName]:
    """Numbers the folders that hold anything, and returns their paths in the tree."""
    paths: list[PathName] = []
    for members in filter(None, folders):
        paths.append(f"{kind}/{len(paths)}")
        files.update({f"{paths[-1]}/{name}": file for name, file in members.items()})
    return paths


def _libraries(plugin: Path) -> dict[str, Path]:
    """A folder's versioned libraries come too, since its plugins may link them."""
    if plugin.is_dir():
        return _matching(plugin, "[!.]*.[sS][oO]", "[!.]*.so.[0-9]*")
    return {f"{plugin.stem.lstrip('.')}.so": plugin}


def _mapping_files(folder: Path) -> dict[str, Path]:
    files = _matching(folder, "[!.]*", "[!.]*/[!.]*")
    return {name: file for name, file in files.items() if name.lower().endswith((".yaml", ".yml"))}


def _matching(folder: Path, *patterns: str) -> dict[str, Path]:
    files = (file for pattern in patterns for file in folder.glob(pattern))
    return {str(file.relative_to(folder)): file for file in files if file.is_file()}


def _name_of(file: Path) -> str:
    with file.open("rb") as stream:
        return f"opdock-{hashlib.file_digest(stream, 'sha256').hexdigest()}"


def _stored(file: Path, store: Path) -> str:
    name = _name_of(file)
    if not (store / name).exists():
        with tempfile.TemporaryDirectory(dir=store) as folder:
            copy = shutil.copyfile(file, Path(folder, "copy"))
            name = _name_of(copy)  # The original may have changed meanwhile.
            copy.rename(store / name)
    return name


@contextmanager
def _without_plugin_path() -> Iterator[None]:
    """An executor may inherit the driver's variable, and would then find each plugin twice."""
    value = os.environ.pop(_PLUGIN_PATH, None)
    try:
        yield
    finally:
        if value is not None:
            os.environ[_PLUGIN_PATH] = value
