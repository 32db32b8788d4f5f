"""Publishes a grey picture for LeRobot's zmq camera, on a loopback port that it prints."""

import base64
import json
import time

import cv2
import numpy as np
import zmq

publisher = zmq.Context().socket(zmq.PUB)
print(publisher.bind_to_random_port("tcp://127.0.0.1"), flush=True)
_, jpeg = cv2.imencode(".jpg", np.full((480, 640, 3), 128, np.uint8))
message = json.dumps({"images": {"front": base64.b64encode(jpeg.tobytes()).decode()}})
while True:
    publisher.send_string(message)
    time.sleep(1 / 30)
