"""The manifest: a stack of layers, each a `manifest.toml` beside its `recipes/` and `locks/`."""

from __future__ import annotations

import dataclasses
import fnmatch
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from rules_torch.errors import Error
from rules_torch.pins import variants
from rules_torch.pins.manifest import cuda, recipe
from rules_torch.pins.manifest.document import Document, Node, canonical, suggest
from rules_torch.pins.manifest.recipe import Recipe

NAME = re.compile(r"[a-z0-9][a-z0-9._-]*")
VERSION = re.compile(r"[0-9][0-9a-z.+~_]*")
_SECTIONS = ("versions", "requirements", "cuda", "hold", "ban")
_SET = Recipe(kind="pypi", overlay="third_party/pypi")


def _covers(banned: str, version: str) -> bool:
    """`2024.2` stands for 2024.2.2 too, and `1.4.0` for 1.4."""
    forms = (version.lower(), f"{version.lower()}.0", f"{version.lower()}.0.0")
    return any(fnmatch.fnmatch(form, banned + tail) for form in forms for tail in ("", "[.+-]*"))


@dataclass(frozen=True)
class Want:
    """One bundle, as the manifest asks for it."""

    name: str
    entry: str  # The manifest's name for it. Bundles that move together share one.
    version: str  # Empty for a set of requirements.
    recipe: Recipe
    requirements: tuple[str, ...] = ()


@dataclass
class Manifest:
    """Later layers override earlier ones by name. Only the last is ever written."""

    layers: Sequence[Document]
    extra_recipes: Sequence[Document] = ()  # Recipe files that are not on disk yet.
    wants: dict[str, Want] = field(default_factory=dict, init=False)
    holds: dict[str, str] = field(default_factory=dict, init=False)
    bans: dict[tuple[str, str], str] = field(default_factory=dict, init=False)
    releases: dict[str, cuda.Release] = field(default_factory=dict, init=False)
    recipes: dict[str, Recipe] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self._versions: dict[str, Node] = {}
        self._sets: dict[str, Node] = {}
        self._cuda: dict[str, dict[str, Node]] = {}
        self._rules: list[tuple[str, Node]] = []
        for layer in self.layers:
            self._read_recipes(layer.path.parent / "recipes")
            self._read(layer)
        for name, node in self._versions.items():
            self._want_entry(name, node)
        for config, parts in self._cuda.items():
            self._want_cuda(config, parts)
        for name, node in self._sets.items():
            item = self.recipes.get(name, _SET)
            if item.kind != "pypi" or not node.texts():
                raise node.error(f"{name} needs requirements, and a recipe of kind pypi or none.")
            self._add(Want(name, name, "", item, self._requirements(name, ())), node)

    def _read_recipes(self, folder: Path) -> None:
        files = {path: Document.read(path) for path in sorted(folder.glob("*.toml"))}
        files |= {doc.path: doc for doc in self.extra_recipes if doc.path.parent == folder}
        seen: dict[str, Path] = {}
        for path, document in files.items():
            for name, node in document.root.children().items():
                if name == "release":
                    for version, table in node.children().items():
                        self.releases[version] = cuda.parse(version, table)
                elif seen.setdefault(name, path) != path:
                    raise node.error(f"{name} already has a recipe in {seen[name]}. Keep one.")
                else:
                    self.recipes[name] = recipe.parse(node)

    def _read(self, layer: Document) -> None:
        sections = layer.root.children(_SECTIONS)
        leaves = {name: list(node.leaves()) for name, node in sections.items() if name != "cuda"}
        spelling = {canonical(name): name for name in self.recipes}
        for name, node in leaves.get("versions", ()):
            name = spelling.get(canonical(name), canonical(name))
            if name in self._versions and self._versions[name].document is layer:
                raise node.error(f"{name} is given twice. Keep one.")
            self._versions[name] = node
        self._sets |= {canonical(name): node for name, node in leaves.get("requirements", ())}
        parts = ["gcc", *(name[5:] for name in self.recipes if name.startswith("cuda:"))]
        for key, node in sections["cuda"].children().items() if "cuda" in sections else ():
            config = variants.config_of(key) if "." in key else key
            if not cuda.CONFIG.fullmatch(config):
                raise node.error(f"{config!r} is no CUDA version. Write it like [cuda.cu126].")
            self._cuda.setdefault(config, {}).update(node.children(parts))
        for name, node in leaves.get("hold", ()):
            self.holds[canonical(name)] = node.text()
            self._rules.append((canonical(name), node))
        for key, node in leaves.get("ban", ()):
            name, _, version = key.partition("==")
            version = version.removeprefix("v")
            if not re.fullmatch(r"[\w*?\[][\w.*?+~:!\[\]-]*", version):
                raise node.error(f'a ban reads "NAME==VERSION" = "the reason", not {key!r}.')
            self.bans[canonical(name), version] = node.text()
            self._rules.append((canonical(name), node))

    def _add(self, want: Want, node: Node) -> None:
        if not NAME.fullmatch(want.name):
            raise node.error(f"{want.name!r} is no name: use letters, digits, '.', '-' and '_'.")
        if self.wants.setdefault(want.name, want) is not want:
            raise node.error(f"{want.name} is wanted twice. Keep one.")

    def _want_entry(self, entry: str, node: Node) -> None:
        found = {name: item for name, item in self.recipes.items() if item.follows == entry}
        suffix = ""
        if entry in self.recipes and not self.recipes[entry].follows:
            found[entry] = self.recipes[entry]
        for pattern, item in self.recipes.items():
            match = re.fullmatch(re.escape(pattern).replace(r"\*", r"([\d.]+)"), entry)
            if not found and match and "*" in pattern:
                found[entry], suffix = item, match[1]
        if not found:
            names = {item.follows or name for name, item in self.recipes.items() if ":" not in name}
            raise node.error(
                f"unknown key {entry!r}: no file in recipes/ has a table of that name. "
                + suggest(entry, names)
            )
        version = _version(node)
        for name, item in found.items():
            item = item.filled(_placeholders(version) | {"suffix": suffix})
            self._add(Want(name, entry, version, item), node)

    def _want_cuda(self, config: str, parts: Mapping[str, Node]) -> None:
        number = variants.version_of(config)
        anchor = next(iter(parts.values()), None) or self.layers[-1].root
        if number not in self.releases or not {"gcc", "toolkit"} <= parts.keys():
            raise anchor.error(
                f'[cuda.{config}] needs `gcc`, `toolkit` and a [release."{number}"] table among '
                f"the recipes. Remove it and run `bump --add-cuda {number}`, which writes them."
            )
        gcc = canonical(parts["gcc"].text())
        if gcc not in self.wants or not re.fullmatch(r"gcc-\d+", gcc):
            choices = [name for name in self.wants if re.fullmatch(r"gcc-\d+", name)]
            raise parts["gcc"].error(f"{gcc!r} is no GCC under [versions]. {suggest(gcc, choices)}")
        for part, node in parts.items():
            if part != "gcc":
                name, version = f"{config}-{part}", _version(node)
                item = cuda.specialize(
                    self.recipes[f"cuda:{part}"], part, self.releases[number], gcc, version
                )
                item = item.filled(_placeholders(version))
                self._add(Want(name, name, version, item), node)
                for platform in self.releases[number].platforms if item.kind == "pypi" else ():
                    other = dataclasses.replace(item, platform=platform)
                    self._add(Want(f"{name}-{platform}", name, version, other), node)

    def _requirements(self, name: str, stack: tuple[str, ...]) -> tuple[str, ...]:
        node = self._sets[name]
        found: set[str] = set()
        for text in node.texts():
            if text.startswith("@"):
                other = canonical(text[1:])
                if other not in self._sets:
                    raise node.error(f"unknown set {text!r}. {suggest(other, self._sets)}")
                if other in (*stack, name):
                    raise node.error(f"{name} includes itself through {text!r}.")
                found.update(self._requirements(other, (*stack, name)))
                continue
            try:
                requirement = Requirement(text)
            except InvalidRequirement:
                raise node.error(f"{text!r} is no requirement, such as 'ruff>=0.5'.") from None
            if requirement.url:
                raise node.error(f"{text!r} has an address. Give a name and a version range.")
            requirement.name = canonicalize_name(requirement.name)
            found.add(str(requirement))
        return tuple(sorted(found))

    def check_rules(self, packages: Sequence[str]) -> None:
        """Fail on a hold or ban that names nothing, as it would protect nothing."""
        names = [canonical(name) for name in (*self.entries(), *packages)]
        for pattern, node in self._rules:
            if not fnmatch.filter(names, pattern):
                raise node.error(f"unknown key {pattern!r}. {suggest(pattern, names)}")

    def entries(self) -> dict[str, list[Want]]:
        grouped: dict[str, list[Want]] = {}
        for want in self.wants.values():
            grouped.setdefault(want.entry, []).append(want)
        return dict(sorted(grouped.items()))

    def hold(self, name: str) -> str | None:
        """Why `name` must not move, if so."""
        holds = self.holds.items()
        return next((why for key, why in holds if fnmatch.fnmatchcase(canonical(name), key)), None)

    def ban(self, name: str, version: str) -> str | None:
        """Why that version must not be used, if so."""
        for (pattern, banned), why in self.bans.items():
            if fnmatch.fnmatchcase(canonical(name), pattern) and _covers(banned, version):
                return why
        return None

    def with_value(self, keys: tuple[str, ...], value: object) -> Manifest:
        layers = [*self.layers[:-1], self.layers[-1].with_value(keys, value)]
        return dataclasses.replace(self, layers=layers)

    def own_recipes(self, name: str) -> Document:
        """The file of that name among the last layer's recipes. It need not exist."""
        path = self.layers[-1].path.parent / "recipes" / name
        document = next((each for each in self.extra_recipes if each.path == path), None)
        return document or (Document.read(path) if path.exists() else Document(path, b""))

    def with_recipes(self, document: Document) -> Manifest:
        others = [each for each in self.extra_recipes if each.path != document.path]
        return dataclasses.replace(self, extra_recipes=[*others, document])

    def with_release(self, release: cuda.Release) -> Manifest:
        """A copy whose last layer has this table among its recipes."""
        document = self.own_recipes("cuda_releases.toml")
        keys, table = ("release", release.version), release.table()
        old = document.root.value.get("release", {}).get(release.version)
        if old is None:
            document = document.with_value(keys, table)
        else:  # Key by key, which keeps the table's comments.
            for key in dict.fromkeys([*old, *table]):
                if old.get(key) != table.get(key):
                    document = document.with_value((*keys, key), table.get(key, []))
        return self.with_recipes(document)

    def with_version(self, entry: str, version: str) -> Manifest:
        if not VERSION.fullmatch(version):
            raise Error(f"{version!r} is no version. Write one like 2.21.5.")
        if entry not in self._versions:
            config, part = entry.split("-", 1)
            tables = self.layers[-1].root.children().get("cuda")
            keys = tables.children() if tables else ()
            key = next((key for key in keys if variants.config_of(key) == config), config)
            return self.with_value(("cuda", key, part), version)
        node = self._versions[entry]
        own = node.document is self.layers[-1]
        return self.with_value(node.keys if own else ("versions", entry), version)


def _version(node: Node) -> str:
    version = node.text().lower()
    if not VERSION.fullmatch(version):
        raise node.error(f'{node.text()!r} is no version. Write one exact version, like "2.21.5".')
    return version


def _placeholders(version: str) -> dict[str, str]:
    major = int(re.split(r"\D", version)[0])
    commit = version.rpartition(".")[2]  # Of a snapshot, such as 0.0~git20250905.877328f.
    return {"version": version, "next_major": str(major + 1), "commit": commit}
