"""What the user's scripts read: files, the folders around a run, and a shape of parameters.json."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from seismatch_adapters.command.names import varies
from seismatch_adapters.ert_config.configuration import Configuration
from seismatch_adapters.ert_config.syntax import NAME

LARGEST_SCRIPT = 1_000_000
VALUE = re.compile(r"""["']value["']|\.value\b""")
UPWARDS = re.compile(r"""\.\./|["']\.\.["']|\.parents?\b""")


def named_files(config: Configuration, texts: Iterable[str]) -> list[Path]:
    """The files outside the run's folder that these texts name."""
    paths = (config.as_in_ert(text) for text in texts if "/" in text)
    outside = (
        path for path in paths if not path.is_relative_to(config.runpath) and not NAME.search(str(path))
    )
    return [path for path in dict.fromkeys(outside) if os.path.isfile(path)]  # noqa: PTH113


def source_text(files: Iterable[Path]) -> str:
    """With that of the modules beside them that they may import."""
    texts = {path: _text(path) for path in files}
    for path, text in list(texts.items()):
        for module in _imports(text):
            if (sibling := path.with_name(f"{module}.py")).is_file():
                texts[sibling] = _text(sibling)
    return "\n".join(texts.values())


def parameters_shape(source: str, groups: Collection[str]) -> str:
    """Both shapes serve any script that looks its names up. One that loops over today's needs that alone."""
    names = "|".join(map(re.escape, groups))
    by_group = names and re.search(rf"""["'.](LOG10_)?({names})\b|\b({names}):""", source)
    return "values" if VALUE.search(source) and not by_group else "both"


def run_folders(config: Configuration, source: str) -> dict[str, str]:
    """The settings under which a run finds itself where it did in ERT, as far as scripts can tell."""
    parts = config.runpath.parts
    first = next((n for n, part in enumerate(parts) if varies(part)), len(parts) - 1)
    top = Path(os.path.commonpath([config.folder, Path(*parts[:first])]))
    if "<ITER>" not in str(config.runpath):
        config.note(
            config.last("RUNPATH"), "ERT used one folder for all iterations. Here each run starts empty"
        )
    if UPWARDS.search(source) and top != Path(top.anchor):
        return {"runpath": str(config.runpath.relative_to(top)), "surroundings": config.relative(top)}
    return {"runpath": str(Path(*parts[first:]))}


def _imports(text: str) -> Iterator[str]:
    return (found[1] for found in re.finditer(r"(?m)^\s*(?:from|import)\s+(\w{1,100})\b", text))


def _text(path: Path) -> str:
    content = path.read_bytes() if path.stat().st_size <= LARGEST_SCRIPT else b""
    return "" if b"\0" in content else content.decode(errors="replace")
