import pytest

from palace_core.testing.conformance import ParserConformance
from palace_plugins.chats.chatgpt import ChatGPTParser
from palace_plugins.chats.claude import ClaudeParser
from palace_plugins.chats.slack import SlackParser

from .chat_samples import claude_chat, gpt_chat, post, slack_files, write

SAMPLES = {SlackParser: "general", ChatGPTParser: "conversations.json", ClaudeParser: "saved.json"}


class TestChatParsers(ParserConformance):
    @pytest.fixture(params=SAMPLES)
    def parser(self, request):
        return request.param()

    @pytest.fixture
    def samples(self, parser, tmp_path):
        files = {"conversations.json": [gpt_chat("问", "答")], "saved.json": claude_chat("问", "答")}
        return [write(tmp_path, files | slack_files(post(0, "问"))) / SAMPLES[type(parser)]]
