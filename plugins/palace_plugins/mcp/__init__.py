"""The palace as an MCP server: `palace mcp` on stdio, `palace serve` over HTTP."""

from palace_core import Registry, hookimpl


@hookimpl
def palace_register(registry: Registry) -> None:
    registry.add_command("mcp", f"{__name__}.commands:mcp", "Serve the palace to one agent over MCP's stdio.")
    registry.add_command("serve", f"{__name__}.commands:serve", "Serve the palace to a team over MCP's HTTP.")
