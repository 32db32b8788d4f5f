"""The order desk as a process, as far as choosing a carrier goes."""

import json
import sys

fields: dict[str, object] = {
    "carrier": "not chosen",
    "notes": [],
    "packed": False,
    "status": "open",
    "unpicked": ["mug", "notebook", "pen"],
}

for line in sys.stdin:
    request = json.loads(line)
    reply: dict[str, object] = {"ok": True}
    if request["op"] == "observe":
        reply = {
            "text": "Order 1041 is paid for, and everything is in stock.",
            "fields": fields,
            "candidates": {"unpicked": fields["unpicked"]},
        }
    elif request["op"] == "execute":
        fields["carrier"] = request["params"]["carrier"]
        reply["text"] = "done"
    print(json.dumps(reply), flush=True)
