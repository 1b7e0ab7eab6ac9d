"""Makes the reference page of the public names. It reads their source, so that every Python gives the same page."""

import ast
from functools import cache
from pathlib import Path

import faucet_dagster

PACKAGE = Path(faucet_dagster.__file__).parent
NOTE = "<!-- scripts/reference.py writes this page from the public names. Edit their docstrings, and run it. -->"
INTRODUCTION = """\
# Python API

The names on this page are public, and so are the classes of [`faucet_dagster.blocks`](../python.md). Every other module
is private, and may change in any release. Import from `faucet_dagster`, unless a heading names another module. What
has no function here is done by its [command](commands.md), with `--json`. [Results](results.md) lists what the
functions return. They raise `ConfigError` for a wrong call or file, and another `FaucetError` if their work fails.

```python
from faucet_dagster import Estate, load_pipeline, query_ledger, run_pipeline

report = run_pipeline(load_pipeline("orders.yaml"))
answer = query_ledger(Estate.around("."), "select count(*) from runs")
```"""
# A name goes under the first topic with which its module starts.
TOPICS = {
    "Pipelines": ("blocks", "core", "project.loading.files", "project.pipeline", "project.runs.running", "engine"),
    "Dagster": ("assets",),
    "Drafts, plans and contracts": ("adoption", "project.contracts", "project.graph.dbt", "project.schema"),
    "The ledger, lineage and impact": ("project", "impact", "monitors", "report"),
    "Policy": ("policy",),
    "Erasure and retention": ("erasure",),
    "Costs": ("costs",),
    "Connectors": ("connectors",),
}
KITS = ("connectors.kit", "connectors.conformance")


def names_by_topic():
    sections = {topic: [] for topic in TOPICS}
    for name, module in faucet_dagster._MODULES.items():
        sections[next(topic for topic, starts in TOPICS.items() if module.startswith(starts))].append((module, name))
    return sections


def python_page():
    sections = names_by_topic()
    for kit in KITS:
        names = [name for name in exported(kit) if name not in faucet_dagster._MODULES]
        sections[f"`faucet_dagster.{kit}`"] = [(kit, name) for name in names]
    parts = (f"## {topic}\n\n" + "\n".join(entry(*each) for each in names) for topic, names in sections.items())
    return "\n\n".join([NOTE, INTRODUCTION, *parts]) + "\n"


def entry(module, name):
    node = definition(module, name)
    if not (text := ast.get_docstring(node)):
        raise ValueError(f"{name} is public, and needs a docstring.")
    summary = " ".join(text.split())
    if isinstance(node, ast.ClassDef):
        return f"- class **`{name}`**<br>\n  {summary}"
    stub = PACKAGE / f"{module}.pyi"
    typed = next(each for each in statements(stub) if getattr(each, "name", "") == name) if stub.exists() else node
    arguments = ast.unparse(typed.args).replace("os.PathLike[str]", "PathLike").replace("=", " = ")
    returns = ast.unparse(typed.returns)
    if "contextmanager" in map(ast.unparse, typed.decorator_list):
        returns = returns.replace("Iterator", "ContextManager", 1)
    return f"- **`{name}`**`({arguments}) -> {returns}`<br>\n  {summary}"


def definition(module, name):
    for node in statements(source_of(module)):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name == name:
            return node
        if isinstance(node, ast.ImportFrom) and name in (alias.name for alias in node.names):
            return definition(node.module.removeprefix("faucet_dagster."), name)
    raise ValueError(f"{module} has no function or class {name}.")


def exported(module):
    assignments = (node for node in statements(source_of(module)) if isinstance(node, ast.Assign))
    return next(ast.literal_eval(node.value) for node in assignments if ast.unparse(node.targets[0]) == "__all__")


def source_of(module):
    path = PACKAGE.joinpath(*module.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


@cache
def statements(path):
    return ast.parse(path.read_text("utf-8")).body
