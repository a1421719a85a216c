"""palace: a local memory for people and their AI agents. These names are its whole public API."""

from palace_core import _startup as _startup
from palace_core.config import Rule, WingConfig
from palace_core.entry import Entry
from palace_core.errors import NotFoundError, PalaceError, PluginError, UnavailableError, UsageError
from palace_core.hookspecs import hookimpl
from palace_core.model import (
    HALLS,
    Chunk,
    Document,
    Drawer,
    Failure,
    Hit,
    Model,
    Parsed,
    Placement,
    Section,
    Skip,
    Statement,
    StoredDocument,
    Turn,
    Vectors,
)
from palace_core.palace import Palace
from palace_core.pipeline.report import MineReport
from palace_core.protocols import (
    Embedder,
    Exporter,
    Miner,
    Parser,
    Reranker,
    Scope,
    Source,
    Store,
    StorePlace,
    StoreRecord,
    Tree,
)
from palace_core.registry import Registry
from palace_core.results import Fact, FactChange, Memory, Note
from palace_core.text import json_text, printable, slug

__all__ = [
    "HALLS",
    "Chunk",
    "Document",
    "Drawer",
    "Embedder",
    "Entry",
    "Exporter",
    "Fact",
    "FactChange",
    "Failure",
    "Hit",
    "Memory",
    "MineReport",
    "Miner",
    "Model",
    "NotFoundError",
    "Note",
    "Palace",
    "PalaceError",
    "Parsed",
    "Parser",
    "Placement",
    "PluginError",
    "Registry",
    "Reranker",
    "Rule",
    "Scope",
    "Section",
    "Skip",
    "Source",
    "Statement",
    "Store",
    "StorePlace",
    "StoreRecord",
    "StoredDocument",
    "Tree",
    "Turn",
    "UnavailableError",
    "UsageError",
    "Vectors",
    "WingConfig",
    "hookimpl",
    "json_text",
    "printable",
    "slug",
]
