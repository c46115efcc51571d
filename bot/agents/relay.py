"""An MCP server that passes each request on to the bot, which answers it in `command_tool.py`.

It runs alone, as the agent's user, on the standard library: `relay.py FILE`, where the file holds a port and a key.
"""

import contextlib
import http.client
import json
import os
import sys
from pathlib import Path


def relay(port: int, key: str) -> None:
    for line in sys.stdin.buffer:
        if "id" in json.loads(line):
            connection = http.client.HTTPConnection("127.0.0.1", port)
            connection.request("POST", "/", line, {"Authorization": key})
            print(connection.getresponse().read().decode(), flush=True)
            connection.close()


if __name__ == "__main__":
    # Codex waits two seconds for a server's own process group to end. The bot ends the CLI's group anyway.
    with contextlib.suppress(OSError):
        os.setpgid(0, os.getpgid(os.getppid()))
    relay(*json.loads(Path(sys.argv[1]).read_text()))
