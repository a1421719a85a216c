from palace_plugins.chats.claude import ROOT

from .chat_samples import claude_chat, read, write, zipped


def mined(tmp_path, *items, **settings):
    return read(write(tmp_path, {"conversations.json": list(items)}), **settings)


def test_blocks_give_what_the_user_saw(tmp_path):
    blocks = [
        {"type": "thinking", "thinking": "Hmm."},
        {"type": "text", "text": "Here."},
        {"type": "tool_use", "name": "web_search", "input": {"query": "q"}},
        {"type": "tool_result", "content": [{"type": "text", "text": "a page"}]},
        {"type": "tool_use", "name": "artifacts", "input": {"title": "Poem", "content": "Roses."}},
        {"type": "tool_use", "name": "artifacts", "input": {"old_str": "Roses", "new_str": "Tulips"}},
        {"type": "tool_use", "name": "create_file", "input": {"path": "a.py", "file_text": "pass"}},
        {"type": "voice_note", "title": "Memo", "text": "Spoken."},
        {"type": "novelty", "text": "New."},
    ]
    chat = claude_chat("q", {"text": "flattened", "content": blocks})
    result = mined(tmp_path, chat)
    assert (
        result.texts[1] == "Here.\n\nPoem\nRoses.\n\nTulips\n\n[file: a.py]\npass\n\nMemo\n\nSpoken.\n\nNew."
    )
    assert [result.skipped(why) for why in ("novelty", "thinking", "tool_output")] == [1, 1, 2]
    assert mined(tmp_path, chat, tool_output=True).texts == [
        "q",
        'web_search {"query": "q"}\n\na page',
        result.texts[1],
    ]


def test_old_answers_lose_their_notes_and_tags_but_a_persons_text_stays(tmp_path):
    text = '<antThinking>Hmm.</antThinking>\n<antArtifact identifier="a" title="a > b">\nBody</antArtifact>'
    filler = "```\nThis block is not supported on your current device yet.\n```\n"
    assert mined(tmp_path, claude_chat(text, filler + text)).texts == [text, "a > b\nBody"]


def test_pastes_are_kept_and_uploads_named_once(tmp_path):
    uploads = [
        {"file_name": "", "extracted_content": "Pasted."},
        {"file_name": "a.txt", "extracted_content": "A"},
    ]
    message = {"text": "", "content": [], "attachments": uploads, "files": [{"file_name": "a.txt"}]}
    assert mined(tmp_path, claude_chat(message)).texts == ["Pasted.\n\n[file: a.txt]\nA"]


def test_the_live_branch_is_the_named_leaf_or_the_newest(tmp_path):
    messages = [
        {"text": "q", "parent_message_uuid": ROOT},
        {"text": "first", "parent_message_uuid": "m0"},
        {"text": "retry", "parent_message_uuid": "m0", "sender": "assistant"},
    ]
    assert mined(tmp_path, claude_chat(*messages)).texts == ["q", "retry"]
    assert mined(tmp_path, claude_chat(*messages, current_leaf_message_uuid="m1")).texts == ["q", "first"]
    assert mined(tmp_path, claude_chat(*messages), all_branches=True).texts == ["q", "first", "retry"]


def test_without_parents_times_overrule_the_array_only_if_it_is_shuffled(tmp_path):
    shuffled = claude_chat("q", "a")
    shuffled["chat_messages"].reverse()
    assert mined(tmp_path, shuffled).texts == ["q", "a"]
    assert mined(tmp_path, claude_chat("q", {"text": "a", "created_at": "2020-01-01T00:00:00Z"})).texts == [
        "q",
        "a",
    ]


def test_a_browser_tools_spelling_is_read(tmp_path):
    chat = {"uuid": "c", "messages": [{"role": "human", "text": "q"}, {"role": "assistant", "content": "a"}]}
    turns = read(write(tmp_path, {"saved.json": chat})).turns
    assert [(turn.speaker, turn.text) for turn in turns] == [("User", "q"), ("Claude", "a")]


def test_zips_by_category_give_chats_projects_and_memories_and_no_account_details(tmp_path):
    docs = [{"uuid": "d", "filename": "notes.md", "content": "Oak."}]
    project = {
        "uuid": "p",
        "name": "Shed",
        "prompt_template": "Be brief.",
        "updated_at": "2025-03-01",
        "docs": docs,
    }
    memory = {
        "conversations_memory": "Likes oak.",
        "memory_files": [{"path": "/a.md", "content": "Has a saw."}],
    }
    files = {
        "conversations-000.zip": zipped({"conversations.json": [claude_chat(key="c0"), claude_chat("q")]}),
        "projects-000.zip": zipped(
            {"projects/p.json": project, "projects/s.json": project | {"is_starter_project": True}}
        ),
        "memories-000.zip": zipped({"memories/account.json": memory}),
        "light_metadata-000.zip": zipped(
            {"users.json": [{"uuid": "u"}], "login_history.json": [{"ip": "x"}]}
        ),
        "manifest-1.json": {"data_files": [{"export_url": "https://example.invalid/1"}]},
    }
    result = read(write(tmp_path, files))
    assert {d.source: d.text for d in result.documents} == {
        "claude/Lease": "",
        "claude/projects/Shed": "Be brief.",
        "claude/projects/Shed/notes.md": "Oak.",
        "claude/memories/conversations": "Likes oak.",
        "claude/memories/a.md": "Has a saw.",
    }
    assert (result.failures, result.unclaimed, result.skipped("account details")) == ([], [], 2)


def test_a_manifest_alone_says_what_to_download(tmp_path):
    manifest = {"data_files": [{"filename": "conversations-000.zip", "url": "https://example.invalid/1"}]}
    assert "only download links" in read(write(tmp_path, {"manifest-1.json": manifest})).failures[0]
