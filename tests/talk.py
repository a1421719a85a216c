"""Small exports of conversations, for tests of what a search makes of them."""

import json
import uuid

DAY = 86400
START = 1714564800


def chatgpt(*chats):
    """Each chat is its messages, the user's first, and is held a day after the one before."""
    conversations = []
    for number, messages in enumerate(chats):
        mapping = {"0": {"id": "0", "parent": None, "message": None}}
        for at, text in enumerate(messages, 1):
            message = {
                "author": {"role": "user" if at % 2 else "assistant"},
                "content": {"content_type": "text", "parts": [text]},
                "create_time": START + number * DAY + 60 * at,
            }
            mapping[str(at)] = {"id": str(at), "parent": str(at - 1), "message": message}
        head = {"id": f"chat-{number}", "title": f"Chat {number}", "current_node": str(len(messages))}
        conversations.append(head | {"mapping": mapping})
    return {"conversations.json": json.dumps(conversations)}


def thread(day, *messages):
    """Slack's records of a question and the replies to it, each given as its user and text."""
    stamps = [f"{START + day * DAY + at}.000100" for at in range(len(messages))]
    return [
        {"user": user, "ts": ts, "thread_ts": stamps[0], "text": text}
        for ts, (user, text) in zip(stamps, messages, strict=True)
    ]


def claude_code_log(session, turns):
    """Each turn is a role and a text; or a text alone, and then the user and Claude take turns."""
    lines = []
    for at, turn in enumerate(turns):
        role, text = (("user", "assistant")[at % 2], turn) if isinstance(turn, str) else turn
        record = {
            "type": role,
            "sessionId": session,
            "uuid": str(uuid.uuid5(uuid.NAMESPACE_OID, f"{session} {at}")),
            "cwd": "/home/dev/harbour",
            "timestamp": START + 600 * at,
            "message": {"role": role, "content": text},
        }
        lines.append(json.dumps(record) + "\n")
    return "".join(lines)
