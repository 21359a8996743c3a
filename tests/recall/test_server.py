"""`nightcap mcp`, through the SDK's own client."""

import asyncio

from mcp import Client, StdioServerParameters

from pipeline.recall.server import NOTHING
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
