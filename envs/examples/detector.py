"""Finds coloured blocks seen from above, and publishes their places in pixels at each frame.

It needs: pip install opencv-python-headless paho-mqtt
"""

import argparse
import json
import math
import queue
import sys
import threading
import time
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import cv2
from cv2.typing import MatLike
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

# The lowest and highest hue (0 to 179), saturation and value (0 to 255). Tune them to your blocks and your light.
COLOURS = {
    "red": [((0, 110, 60), (10, 255, 255)), ((170, 110, 60), (179, 255, 255))],
    "yellow": [((20, 110, 90), (35, 255, 255))],
    "green": [((40, 80, 50), (85, 255, 255))],
    "blue": [((95, 110, 50), (130, 255, 255))],
}
SMALLEST = 0.0005  # a block's least share of the image: 12 by 12 pixels of 640 by 480


class Block(NamedTuple):
    name: str
    x: float
    y: float
    yaw: float  # of an edge, in degrees from the image's x axis towards its y axis
    unit: str = "px"  # so that s1edge never takes these for millimetres


def find(frame: MatLike, before: list[Block]) -> Iterator[Block]:
    hsv = cv2.cvtColor(frame, cv2.COLOR_BGR2HSV)
    for colour, ranges in COLOURS.items():
        name = f"{colour} block"
        mask = reduce(cv2.bitwise_or, (cv2.inRange(hsv, low, high) for low, high in ranges))
        for outline in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            if cv2.contourArea(outline) < SMALLEST * mask.size:
                continue
            (x, y), _, angle = cv2.minAreaRect(outline)
            # A square looks the same every 90 degrees. Keep to the edge that it had, until that is well past 45.
            _, last = min(((math.hypot(b.x - x, b.y - y), b.yaw) for b in before if b.name == name), default=(0, 0))
            yaw = last + math.remainder(angle - last, 90)
            yield Block(name, round(x, 1), round(y, 1), round(yaw if abs(yaw) < 75 else math.remainder(yaw, 90), 1))


def frames(source: str) -> Iterator[MatLike]:
    """Yields frames as they arrive, and ends when the camera fails."""
    camera = cv2.VideoCapture(int(source) if source.isdigit() else source)
    latest: queue.Queue[MatLike | None] = queue.Queue()
    wanted = threading.Event()

    def drain() -> None:  # Frames that nobody reads would wait in a buffer, and pass for new ones later.
        while camera.grab():
            if wanted.is_set():
                wanted.clear()
                latest.put(camera.retrieve()[1])
        latest.put(None)

    threading.Thread(target=drain, daemon=True).start()
    time.sleep(0 if Path(source).is_file() else 1)  # a stream begins with the frames that piled up as it opened
    wanted.set()
    while (frame := latest.get()) is not None:
        yield frame
        wanted.set()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--source", default="0", help="a camera's number, or a URL or file that OpenCV opens")
    parser.add_argument("--broker", default="localhost", metavar="HOST[:PORT]", help="the MQTT broker")
    parser.add_argument("--topic", default="sensors/camera/blocks", help="where to publish")
    args = parser.parse_args()
    host, _, port = args.broker.partition(":")
    client = Client(CallbackAPIVersion.VERSION2)
    try:
        client.connect(host, int(port or 1883), keepalive=5)
    except (OSError, ValueError) as error:
        sys.exit(f"cannot reach the broker at {args.broker} ({error}); start it, or give --broker HOST[:PORT]")
    client.loop_start()
    blocks: list[Block] = []
    for frame in frames(args.source):
        blocks = list(find(frame, blocks))
        # At QoS 0 and not retained, nothing is kept to be delivered late.
        client.publish(args.topic, json.dumps({"objects": [block._asdict() for block in blocks]}))
    sys.exit(f"camera {args.source} gives no frames; check its cable, or give another --source")


if __name__ == "__main__":
    main()
