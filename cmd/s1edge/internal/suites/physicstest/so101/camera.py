"""A webcam above the table: it renders the scene, and serves it as an MJPEG stream on loopback.

It takes a world.Setup as JSON in its one argument, and prints the stream's URL. For each line of
positions on its standard input, it sends a frame to its one client, and then prints a line.
"""

import json
import socket
import sys

import cv2
import mujoco
import scene


def main() -> None:
    setup = json.loads(sys.argv[1])
    model = scene.build(setup["model"], setup["boxes"], sagging=False)
    data, renderer = mujoco.MjData(model), mujoco.Renderer(model, 480, 640)
    server = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{server.getsockname()[1]}/stream.mjpg", flush=True)
    client, _ = server.accept()
    client.recv(4096)
    client.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n")
    for line in sys.stdin:
        data.qpos = json.loads(line)
        mujoco.mj_forward(model, data)
        renderer.update_scene(data, "webcam")
        jpeg = cv2.imencode(".jpg", cv2.cvtColor(renderer.render(), cv2.COLOR_RGB2BGR))[1].tobytes()
        client.sendall(b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg))
        print(flush=True)


main()
