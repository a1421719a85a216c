"""One tool: its definition from a typed function, and a call from raw arguments to a bounded result."""

import asyncio
import inspect
import logging
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Literal, get_args

from mcp import types
from pydantic import AliasChoices, BaseModel, ConfigDict, ValidationError, create_model

from palace_core import Palace, PalaceError, UsageError
from palace_plugins.mcp.arguments import UnknownNameError
from palace_plugins.mcp.replies import PAGE_BYTES, QUOTED, REPLY_BYTES, Quoting, Reply, clip, compact, plain
from palace_plugins.mcp.rooms import BareList
from palace_plugins.mcp.schemas import input_schema, output_schema

Effect = Literal["reads", "adds", "destroys"]
log = logging.getLogger("palace")


class Tool:
    """`function` takes the palace, then the tool's arguments. `owner` is blamed if it raises.

    It gets those of `supplied` that it has parameters for, such as `_guide`: what the server tells an agent.
    """

    def __init__(
        self,
        name: str,
        function: Callable[..., object],
        effect: Effect,
        owner: str,
        supplied: Mapping[str, object],
    ) -> None:
        self.name, self.writes = name, effect != "reads"
        signature = inspect.signature(function, eval_str=True, locals={"Palace": Palace})
        self._function = partial(function, **{k: v for k, v in supplied.items() if k in signature.parameters})
        self._owner = owner
        self._arguments = _arguments_model(signature)
        reply = signature.return_annotation
        self._typed = inspect.isclass(reply) and issubclass(reply, Reply)
        self.definition = types.Tool(
            name=name,
            description=" ".join((inspect.getdoc(getattr(function, "func", function)) or name).split()),
            input_schema=input_schema(self._arguments),
            output_schema=output_schema(reply) if self._typed else None,
            annotations=types.ToolAnnotations(
                read_only_hint=effect == "reads",
                destructive_hint=effect == "destroys" if self.writes else None,  # only a writer's is read
                open_world_hint=False if self._typed else None,
            ),
        )

    def call(self, palace: Palace, given: Mapping[str, Any]) -> types.CallToolResult:
        """Never raises: whatever goes wrong is the result, marked as an error."""
        try:
            answer = self._function(palace, **self._checked(given))
            return self._result(asyncio.run(answer) if inspect.iscoroutine(answer) else answer)
        except UnknownNameError as error:
            return failure(str(error), suggestions=error.suggestions)
        except PalaceError as error:
            return failure(str(error))
        except (Exception, SystemExit) as error:
            message = f"{self._owner} failed in {self.name}: {type(error).__name__}: {error}"
            log.warning("%s", clip(message))
            return failure(message)

    def _checked(self, given: Mapping[str, Any]) -> dict[str, Any]:
        fields = self._arguments.model_fields
        aliases = [field.validation_alias for field in fields.values()]
        known = [*fields, *(name for a in aliases if isinstance(a, AliasChoices) for name in a.choices)]
        valid = f"Its arguments are: {', '.join(fields)}." if fields else "It takes no arguments."
        if unknown := [name for name in given if name not in known]:
            raise UsageError(f'{self.name} has no argument "{clip(unknown[0], 100)}". {valid}')
        # Models write null for an argument that they mean to leave out.
        nullable = [name for name, field in fields.items() if type(None) in get_args(field.annotation)]
        try:
            return dict(self._arguments(**{k: v for k, v in given.items() if v is not None or k in nullable}))
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, f['loc']))}: {f['msg']}" for f in error.errors()[:5])
            raise UsageError(f"wrong arguments for {self.name}: {'; '.join(faults)}. {valid}") from None

    def _result(self, answer: object) -> types.CallToolResult:
        data = plain(answer)
        if isinstance(answer, Quoting):
            data = {"notice": QUOTED, **data}
        texts = [data if isinstance(data, str) else compact(data)]
        if isinstance(answer, BareList):
            rest = {"total": answer.total, "next_offset": answer.next_offset}
            texts = [compact(data["results"]), *([compact(rest)] if answer.next_offset else [])]
        if (length := len(texts[0].encode())) > REPLY_BYTES:
            if self._typed:
                return failure(f"the reply would take {length:,} bytes. Ask for less.")
            data = {"truncated": True, "bytes": length, "start": clip(texts[0], PAGE_BYTES)}
            texts = [compact(data)]
        return types.CallToolResult(
            content=[types.TextContent(text=text) for text in texts],
            structured_content=data if isinstance(data, dict) else {"result": data},
        )


def failure(message: str, **more: object) -> types.CallToolResult:
    message = clip(message.encode("utf-8", "replace").decode(), 4000)
    text = compact({"success": False, "error": message, **more})
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)


def _arguments_model(signature: inspect.Signature) -> type[BaseModel]:
    parameters = list(signature.parameters.values())
    if not parameters:
        raise TypeError("its first parameter must take the palace")
    fields: dict[str, Any] = {}
    for parameter in parameters[1:]:
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f'"{parameter}" cannot be given by name')
        if not parameter.name.startswith("_"):
            fields[parameter.name] = (
                Any if parameter.annotation is parameter.empty else parameter.annotation,
                ... if parameter.default is parameter.empty else parameter.default,
            )
    config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, protected_namespaces=())
    return create_model("Arguments", __config__=config, **fields)
