#!/usr/bin/python3
"""Sends the emulated ConnectX a request, from inside the guest. connectx/control.py has the requests.

Usage: card_control.py REQUEST [VALUE...] [NAME=VALUE...]    Values are JSON, or else text.
"""
import fcntl
import json
import os
import sys
import tty

SERIAL_PORT = "/dev/ttyS1"


def request(name, /, *arguments, **options):
    """Returns once the request is in force."""
    port = os.open(SERIAL_PORT, os.O_RDWR | os.O_NOCTTY)
    with open(port, "rb") as answers, open(port, "w", closefd=False) as requests:
        fcntl.flock(port, fcntl.LOCK_EX)
        tty.setraw(port)
        print(json.dumps([name, arguments, options]), file=requests, flush=True)
        answer = json.loads(answers.readline())
    if "error" in answer:
        raise ValueError(f"the card did not take '{name}':\n{answer['error']}")
    return answer["result"]


def parse(text):
    try:
        return int(text, 16) if text.startswith("0x") else json.loads(text)
    except ValueError:
        return text


def main(name, *words):
    options = {key: parse(value) for key, _, value in (word.partition("=") for word in words if "=" in word)}
    result = request(name, *(parse(word) for word in words if "=" not in word), **options)
    if result is not None:
        print(json.dumps(result))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
