"""Usage: client.py TASK COMMAND...

Runs a task of the robot `arm` with the official client, and then prints the status. A line of input cancels the call.
"""

import sys

import anyio
from mcp import Client, StdioServerParameters


async def show(progress, total, message):
    print("progress", message, flush=True)


async def cancel_on_input(scope):
    await anyio.wait_readable(sys.stdin.fileno())
    print("cancelled", flush=True)
    scope.cancel()


async def main(task, command, *args):
    async with Client(StdioServerParameters(command=command, args=list(args))) as client:
        for tool in (await client.list_tools()).tools:
            print(f"{tool.name} destructive={tool.annotations.destructive_hint}")
        async with anyio.create_task_group() as group:
            group.start_soon(cancel_on_input, group.cancel_scope)
            result = await client.call_tool("start_task", {"robot": "arm", "task": task}, progress_callback=show)
            print(f"error={result.is_error} {result.content[0].text}")
            group.cancel_scope.cancel()
        status = await client.call_tool("status", {})
        while status.structured_content["robots"][0]["state"] == "running":
            status = await client.call_tool("status", {})
        print(status.content[0].text)


anyio.run(main, *sys.argv[1:])
