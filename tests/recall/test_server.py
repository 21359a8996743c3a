"""`nightcap mcp`, through the SDK's own client."""

import asyncio

import pytest
from mcp import Client, StdioServerParameters
from mcp.types import ListRootsResult, Root

from pipeline.recall.server import NOTHING
from pipeline.recall.server import server as make_server
from tests.conftest import PROGRAM
from tests.recall.conftest import INVOICES


def test_the_one_tool_is_read_only_and_answers_as_the_command_does(nightcap, published):
    published.add(*INVOICES, topic="Invoices")
    arguments = ["mcp", "--home", str(nightcap.home)]
    server = StdioServerParameters(command=PROGRAM, args=arguments, cwd=published.cwd, env={"HOME": "/nowhere"})

    async def converse():
        async with Client(server) as client:

            async def ask(**question):
                result = await client.call_tool("recall", question)
                return result.is_error, result.content[0].text

            (tool,) = (await client.list_tools()).tools
            assert tool.annotations.read_only_hint
            assert await ask(text="invoice totals") == (False, published.recall("invoice totals"))
            assert await ask(text="invoice totals", cwd=str(nightcap.user)) == (False, NOTHING)
            (nightcap.home / "format").write_text("99")
            failed, cause = await ask(text="invoice totals")
            assert failed and "newer Nightcap" in cause

    asyncio.run(converse())


@pytest.mark.parametrize("names_roots", [True, False])
def test_started_outside_the_project_it_asks_the_client_or_else_the_model(
    nightcap, published, monkeypatch, names_roots
):
    published.add(*INVOICES, topic="Invoices")
    monkeypatch.chdir(nightcap.user)

    async def roots(_):
        return ListRootsResult(roots=[Root(uri=path.as_uri()) for path in (nightcap.transcripts, nightcap.project)])

    async def ask():
        async with Client(make_server(published.home), list_roots_callback=roots if names_roots else None) as client:
            return (await client.call_tool("recall", {"text": "invoice totals"})).content[0].text

    answer = asyncio.run(ask())
    assert ("half-cents" in answer, "`cwd`" in answer) == (names_roots, not names_roots)
