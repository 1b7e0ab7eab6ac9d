"""Makes the reference page of what the public functions return, from the source of those classes."""

import ast

from scripts.python_reference import NOTE, definition, names_by_topic, source_of, statements

INTRODUCTION = """\
# What the Python functions return

The attributes on this page are public, and a later release may add more. The classes' names and modules are not, unless
the [Python API](python.md) lists them. A `pa` type is PyArrow's."""
# Of these, only what their docstrings name is public.
OPAQUE = ("Pipeline", "Estate")


def results_page():
    shown, sections = set(), []
    for topic, names in names_by_topic().items():
        entries = []
        for module, name in names:
            node = definition(module, name)
            if isinstance(node, ast.FunctionDef) and node.returns:
                entries += classes_in(module, node.returns, f"`{name}`", shown)
        if entries:
            sections.append(f"## {topic}\n\n" + "\n".join(entries))
    return "\n\n".join([NOTE, INTRODUCTION, *sections]) + "\n"


def classes_in(module, annotation, origin, shown):
    """An entry for each of our classes that the annotation names, each followed by those of its attributes."""
    for name in (node.id for node in ast.walk(annotation) if isinstance(node, ast.Name)):
        if name not in OPAQUE and (found := our_class(module, name)) and (found[0], name) not in shown:
            shown.add((found[0], name))
            members = list(attributes(*found))
            yield entry(found[1], origin, members)
            for home, _, kind in members:
                yield from classes_in(home, kind, f"`{name}`", shown)


def entry(node, origin, members):
    if is_enum(node):
        listed = "One of " + ", ".join(f"`{each.value.value}`" for each in node.body if isinstance(each, ast.Assign))
    else:
        listed = ", ".join(f"`{name}: {ast.unparse(kind)}`" for _, name, kind in members)
    text = " ".join((ast.get_docstring(node) or "").split())
    lines = [f"- **`{node.name}`**, from {origin}", text, listed]
    return "<br>\n  ".join(filter(None, lines))


def attributes(module, node):
    """Its fields and properties, and `to_dict`, each with the module in which its type is named."""
    for base in node.bases:
        if isinstance(base, ast.Name) and (found := our_class(module, base.id)):
            yield from attributes(*found)
    for member in node.body:
        if isinstance(member, ast.AnnAssign):
            name, kind = member.target.id, member.annotation
        elif isinstance(member, ast.FunctionDef) and any("property" in ast.unparse(d) for d in member.decorator_list):
            name, kind = member.name, member.returns
        elif isinstance(member, ast.FunctionDef) and member.name == "to_dict":
            name, kind = "to_dict()", member.returns
        else:
            continue
        if not name.startswith("_") and "ClassVar" not in ast.unparse(kind):
            yield module, name, kind


def our_class(module, name):
    """The module and the definition of the class that a name means there. None if it is not of this package."""
    for node in ast.walk(ast.Module(statements(source_of(module)), [])):
        if isinstance(node, ast.ClassDef) and node.name == name:
            return module, node
        is_ours = isinstance(node, ast.ImportFrom) and node.module.startswith("faucet_dagster.")
        if is_ours and name in (alias.name for alias in node.names):
            return our_class(node.module.removeprefix("faucet_dagster."), name)
    return None


def is_enum(node):
    return any(ast.unparse(base).endswith("Enum") for base in node.bases)
