"""Reads ChatGPT data exports."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from palace_core import Document, Entry, Failure, PalaceError, Parsed, Turn
from palace_plugins.chats import chatgpt_research, chatgpt_text
from palace_plugins.chats.assistant import CONVERSATIONS, AssistantParser, Words, first_records
from palace_plugins.chats.fields import Record, Tally, content_id, identifier, listed, moment, record, string
from palace_plugins.chats.parser import LAST_RESORT, SURE
from palace_plugins.chats.stream import Items
from palace_plugins.chats.tree import MessageTree, Node

_MANIFEST = "export_manifest.json"
_SIDE_FILES = {
    "chat.html": "a second copy of the conversations",
    "user.json": "account details",
    "user_settings.json": "account details",
    "message_feedback.json": "ratings of answers",
    "model_comparisons.json": "ratings of answers",
    "shared_conversations.json": "a list of shared links",
    "library_files.json": "a list of uploads",
    _MANIFEST: "a list of its files",
}
_UPLOAD = re.compile(r"file[-_](?:[a-z]*\d|[a-z]{16}).*|.*\.dat|dalle-generations|user-\w{20,}", re.ASCII)
_PORTAL_PART = re.compile(r"(conversations|files)__.*\.zip")
_NODE_KEYS = {"message", "parent", "children"}


def _is_conversation(item: Record) -> bool:
    nodes = [record(node) for node in record(item.get("mapping")).values()]
    if any("role" in record(record(node.get("message")).get("author")) for node in nodes):
        return True
    dated = "create_time" in item or "current_node" in item or "conversation_id" in item
    return dated and isinstance(item.get("mapping"), dict) and all(_NODE_KEYS & n.keys() for n in nodes[:1])


class ChatGPTParser(AssistantParser):
    service = speaker = "ChatGPT"

    def _confidence(self, entry: Entry) -> float:
        if entry.is_dir or entry.is_archive:
            return 0.0
        named = self._named_like_export(entry)
        items = first_records(entry) if named or b"mapping" in entry.head_bytes.replace(b"\0", b"") else []
        if any(map(_is_conversation, items)):
            return SURE
        # Empty or unreadable, it is still worth a clear message.
        return LAST_RESORT if named else 0.0

    def _is_main_part(self, entry: Entry) -> bool:
        if part := _PORTAL_PART.fullmatch(entry.name.lower()):
            return part[1] == "conversations"
        if entry.name.lower() == _MANIFEST:
            return any("logical_files" in item for item in first_records(entry))
        if not entry.name.lower().startswith("conversations") or entry.suffix != ".json":
            return False
        blank = self._has_side_files(entry.parent) and not any(first_records(entry))
        return blank or self._confidence(entry) == SURE

    def _has_side_files(self, folder: Entry | None) -> bool:
        return folder is not None and any(map(folder.child, ("chat.html", "user.json", _MANIFEST)))

    def _side_file(self, entry: Entry) -> str | None:
        name = entry.name.lower()
        reason = _SIDE_FILES.get(name)
        part = _PORTAL_PART.fullmatch(name)
        if _UPLOAD.fullmatch(name) or (part and part[1] == "files"):
            reason = "an upload or a generated file"
        elif entry.is_archive and not part and entry.parent and entry.parent.is_archive:
            uploaded = self._lies_in_export(entry) and self._has_side_files(entry.parent)
            reason = "an uploaded zip (unzip the export to mine it)" if uploaded else None
        return reason if reason and self._lies_in_export(entry) else None

    def _check_side_file(self, entry: Entry) -> Iterator[Failure]:
        if entry.name.lower() != _MANIFEST or entry.parent is None:
            return
        present = {child.name.lower() for child in entry.parent.children()}
        for manifest in Items(entry):
            files = record(record(record(manifest).get("logical_files")).get("conversations.json"))
            for name in map(string, listed(files.get("files"))):
                if name and name.rpartition("/")[2].lower() not in present:
                    yield _missing(entry.parent, name)

    def _read(self, entry: Entry) -> Iterator[Parsed]:
        yield from super()._read(entry)
        shard, folder = _shard_number(entry), entry.parent
        if shard and folder and not folder.child(_MANIFEST):
            # Without a manifest, only a gap in the numbers tells of a missing shard.
            earlier = [n for n in map(_shard_number, folder.children()) if n is not None and n < shard]
            if earlier and max(earlier) < shard - 1:
                yield _missing(folder, f"conversations-{max(earlier) + 1:03}.json")

    def _item(self, entry: Entry, item: Record, tally: Tally) -> Iterator[Parsed]:
        if not isinstance(item.get("mapping"), dict):
            raise PalaceError('it has no "mapping" of messages, so it is not from a ChatGPT export')
        nodes = _nodes(item["mapping"], tally)
        first = next((node.message for node in nodes.values() if node.message), None)
        given = identifier(item.get("conversation_id"), item.get("id"))
        key = given or content_id(item.get("create_time"), first)
        title = string(item.get("title"))
        head = Document(
            id=f"chatgpt:{key}",
            source=f"chatgpt/{' '.join(title.split()) or key}",
            title=title,
            date=moment(item.get("create_time")),
            updated=moment(item.get("update_time")),
            wing="chatgpt",
            url=given and f"https://chatgpt.com/c/{quote(given, safe='')}",
        )
        tree = MessageTree(nodes, identifier(item.get("current_node")))
        yield from self._conversation(entry, item, head, tree, tally)

    def _words(self, message: Record, tally: Tally) -> list[Words]:
        return chatgpt_text.words(message, self.settings.tool_output, tally)

    def _embedded(self, tree: MessageTree, shown: list[str], turns: list[Turn], tally: Tally) -> list[Turn]:
        """Each deep research report once, where it first appears."""
        found: dict[str, Turn] = {}
        for place, report in chatgpt_research.reports((key, tree.nodes[key].message) for key in shown):
            text, name = chatgpt_text.report(report, tally), identifier(report.get("id"))
            key = f"report:{name or content_id(text)}"
            earlier = found.get(key)
            if earlier and len(text) > len(earlier.text):
                found[key] = earlier.model_copy(update={"text": text})
            elif text and not earlier:
                time = moment(report.get("create_time")) or tree.nodes[place].time
                order = (*tree.order[place], 2.0)
                found[key] = Turn(
                    id=key, speaker=self.speaker, text=text, role="assistant", time=time, order=order
                )
        said = {turn.text for turn in turns if turn.role == "assistant"}
        once = {turn.text: turn for turn in reversed(found.values())}
        return [turn for text, turn in once.items() if text not in said]

    def _plain_text(self, message: Record) -> str:
        parts = listed(record(message.get("content")).get("parts"))
        return "".join(part for part in parts if isinstance(part, str))


def _nodes(mapping: Record, tally: Tally) -> dict[str, Node]:
    parents = {
        identifier(child): key
        for key, node in mapping.items()
        for child in listed(record(node).get("children"))
    }
    nodes = {}
    for key, node in mapping.items():
        message = node.get("message") if isinstance(node, dict) else node
        if message and not (isinstance(node, dict) and isinstance(message, dict)):
            tally.add("a malformed message")
        message = record(message)
        parent = identifier(record(node).get("parent"), parents.get(key))
        nodes[key] = Node(parent, moment(message.get("create_time")), message)
    return nodes


def _shard_number(entry: Entry) -> int | None:
    found = CONVERSATIONS.fullmatch(entry.name)
    return int(found[1]) if found and found[1] else None


def _missing(folder: Entry, name: str) -> Failure:
    reason = "this shard of the export is missing, and its conversations with it; download the export again"
    return Failure(path=f"{folder.path}/{name}".lstrip("/"), reason=reason)
