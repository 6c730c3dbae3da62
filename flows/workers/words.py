"""A worker in Python, whose function reviews.yaml calls. It speaks the worker protocol itself. In this folder:

    pip install websocket-client
    sohara serve .
    python3 words.py
"""

import json
import os
import sys
import time
from pathlib import Path

import websocket

URL = os.environ.get("SOHARA_WORKER_URL", "ws://127.0.0.1:9528") + "/worker"
FUNCTION = {
    "name": "count_words",
    "description": "Counts the words of a review.",
    "input": {"type": "object", "required": ["text"], "properties": {"text": {"type": "string"}}},
    "output": {"type": "integer"},
}


def count_words(review):
    words = review["text"].split()
    return len(words) if words else {"$error": "the review is empty"}


def serve(socket):
    def send(**message):
        socket.send(json.dumps(message))

    send(type="hello", version=1, name="words")
    send(type="register_function", id=1, **FUNCTION)
    # The text is empty once the server has closed the connection.
    while text := socket.recv():
        message = json.loads(text)
        if message["type"] == "welcome":
            socket.settimeout(3 * message["heartbeat"] / 1000)
        elif message["type"] == "ping":
            send(type="pong")
        elif message["type"] == "call":
            send(type="ok", id=message["id"], results=[count_words(each) for each in message["records"]])
        elif message["type"] == "error":
            sys.exit(message["message"])


while True:
    try:
        token = os.environ.get("SOHARA_WORKER_TOKEN") or Path(".sohara/server/worker-token").read_text().strip()
        headers = [f"Authorization: Bearer {token}"]
        serve(websocket.create_connection(URL, 10, header=headers, suppress_origin=True, skip_utf8_validation=True))
    except (OSError, websocket.WebSocketException) as error:
        print(f"{error}; connecting again", file=sys.stderr)
    time.sleep(0.5)
