"""One package of an index."""

from dataclasses import dataclass

from toolcrib.listing import Json

EXTRA_KEY = "toolcrib"
"""Holds all that version 1 has no place for."""
SERVER_NAME_KEY = "serverName"
"""What a registry calls the server. There it is the only name that is unique."""


@dataclass(frozen=True, slots=True)
class Entry:
    """A view of an entry's JSON, which is kept whole because unknown keys must survive."""

    data: Json

    @property
    def id(self) -> str:
        return str(self.data["tool"]["id"])

    @property
    def name(self) -> str:
        return str(self.data["packageName"])

    @property
    def version(self) -> str:
        return str(self.data["packageVersion"])

    @property
    def release(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def title(self) -> str:
        return str(self.data.get("title", self.id))

    @property
    def description(self) -> str:
        return str(self.data["description"])

    @property
    def lifecycle(self) -> str:
        return str(self.data["lifecycle"])

    @property
    def active(self) -> bool:
        return self.lifecycle == "active"

    @property
    def keywords(self) -> list[str]:
        return list(self.data.get("keywords", ()))

    @property
    def source(self) -> Json:
        return dict(self.data.get("source", {"kind": "npm"}))

    @property
    def kind(self) -> str:
        return str(self.source["kind"])

    @property
    def operations(self) -> list[Json]:
        return list(self.data["tool"]["operations"])

    @property
    def limitations(self) -> list[str]:
        return [text for profile in self.data["tool"].get("compatibility", ()) for text in profile["limitations"]]

    @property
    def extra(self) -> Json:
        extra: Json = self.data.get(EXTRA_KEY, {})
        return extra

    @property
    def pins(self) -> list[str]:
        """What the archive must hash to. The extra key holds a SHA-256, which an npm source has no place for."""
        return [place["integrity"] for place in (self.source, self.extra) if "integrity" in place]

    @property
    def install_source(self) -> str:
        source = self.source
        if self.kind != "git":
            return self.release
        subdirectory = f"::{source['subdirectory']}" if "subdirectory" in source else ""
        return f"git+{source['url']}#{source['commit']}{subdirectory}"

    @property
    def selectors(self) -> tuple[str, ...]:
        return self.id, self.name, self.release, self.install_source, self.unique_name

    @property
    def unique_name(self) -> str:
        return str(self.data.get(SERVER_NAME_KEY, self.release))

    def with_limitation(self, text: str) -> "Entry":
        profiles = [*self.data["tool"].get("compatibility", ()), {"limitations": [text]}]
        return Entry({**self.data, "tool": {**self.data["tool"], "compatibility": profiles}})

    def details(self, operation: str) -> Json:
        """What a scan showed of an operation: its original `name`, and maybe its `safety` and `description`."""
        return {"name": operation, **self.extra.get("operations", {}).get(operation, {})}

    def mentions(self, query: str) -> bool:
        """Whether each word of the query is somewhere in the entry's text, in any order and letter case."""
        about = [
            self.name,
            str(self.data.get(SERVER_NAME_KEY, "")),
            self.data.get("title", ""),
            self.description,
            self.id,
            *self.keywords,
        ]
        text = " ".join([*about, *(operation["id"] for operation in self.operations)]).casefold()
        return all(word in text for word in query.casefold().split())

    def is_release_of(self, other: "Entry") -> bool:
        """Whether both name the same code. npm and PyPI may each have a package of one name and version."""
        if self.kind == other.kind == "pypi":
            from packaging.utils import canonicalize_name, canonicalize_version

            names, versions = (self.name, other.name), (self.version, other.version)
            return len(set(map(canonicalize_name, names))) == len(set(map(canonicalize_version, versions))) == 1
        return self.kind == other.kind and self.install_source == other.install_source
