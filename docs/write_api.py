"""Prints docs/api.md from the source of the public names. `make docs` runs it."""

import ast
import inspect
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

INTRODUCTION = """# Python API

`make docs` writes this page from the source. [Writing a plugin](plugins.md) shows the parts in use,
and the [glossary](glossary.md) explains the words. A tuple such as (members, data) is an array's shape.
"""
CLASSES_BEYOND_ALL = {"seismatch.api": {"seismatch.api.hooks": ["Hooks"]}}


def parsed(module: str) -> ast.Module:
    return ast.parse(Path(find_spec(module).origin).read_text(encoding="utf-8"))


def documented(body: list[ast.stmt]) -> Iterator[tuple[str, ast.stmt, str]]:
    """Each public definition, with its docstring. That of an assignment is the string under it."""
    for node, after in zip(body, [*body[1:], None], strict=True):
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            name, text = node.name, ast.get_docstring(node) or ""
        elif isinstance(node, ast.AnnAssign | ast.Assign):
            name = ast.unparse(node.target if isinstance(node, ast.AnnAssign) else node.targets[0])
            is_text = isinstance(after, ast.Expr) and isinstance(after.value, ast.Constant)
            text = inspect.cleandoc(after.value.value) if is_text else ""
        else:
            continue
        if not name.startswith(("_", "model_post_init")):
            yield name, node, text


def signature(node: ast.stmt) -> str:
    if isinstance(node, ast.ClassDef):
        return f"class {node.name}({', '.join(map(ast.unparse, node.bases))})".removesuffix("()")
    if not isinstance(node, ast.FunctionDef):
        return ast.unparse(node)
    returns = ast.unparse(node.returns).strip("'")
    if any("property" in ast.unparse(decorator) for decorator in node.decorator_list):
        return f"{node.name}: {returns}"
    arguments = ast.unparse(node.args).removeprefix("self").removeprefix("cls").removeprefix(", ")
    return f"{node.name}({arguments}) -> {returns}"


def entry(name: str, node: ast.stmt, text: str) -> Iterator[str]:
    yield f"### {name}\n\n`{signature(node)}`\n"
    if text:
        yield f"{text}\n"
    members = list(documented(node.body)) if isinstance(node, ast.ClassDef) else []
    members = [each for each in members if not isinstance(each[1], ast.Assign)]
    for _, member, about in members:
        decorators = [ast.unparse(each) for each in getattr(member, "decorator_list", [])]
        kinds = {"abstractmethod": " (you write this)", "classmethod": " (class method)"}
        marks = "".join(kinds.get(decorator, "") for decorator in decorators)
        yield f"- `{signature(member)}`{marks}" + f": {' '.join(about.split())}" * bool(about)
    if members:
        yield ""


def package(name: str) -> Iterator[str]:
    tree = parsed(name)
    public = next(
        ast.literal_eval(node.value) for node in tree.body if ast.unparse(node).startswith("__all__ =")
    )
    yield f"## {name}\n\n{ast.get_docstring(tree)}\n"
    for node in (node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)):
        wanted = [alias.name for alias in node.names if alias.name in public]
        wanted += CLASSES_BEYOND_ALL.get(name, {}).get(node.module, [])
        for definition in documented(parsed(node.module).body) if wanted else ():
            if definition[0] in wanted:
                yield from entry(*definition)


def page() -> str:
    lines = [line for name in ("seismatch", "seismatch.api", "seismatch.testing") for line in package(name)]
    return "\n".join([INTRODUCTION, *lines])


if __name__ == "__main__":
    sys.stdout.buffer.write(page().encode())
