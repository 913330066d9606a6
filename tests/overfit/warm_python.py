"""An interpreter that has already imported PyTorch, which otherwise takes most of a test's time.

`warm_python.py SOCKET` is the server. With Python's own arguments after that, it is the client:
it passes its streams to a fork of the server, and lives as long as that fork.
"""

import json
import os
import runpy
import signal
import socket
import sys


def serve(address):
    import torch._dynamo  # noqa: F401
    from transformers import GPT2LMHeadModel, LlamaForCausalLM  # noqa: F401

    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    server = socket.create_server(address, family=socket.AF_UNIX)
    print("ready", flush=True)
    while True:
        connection, _ = server.accept()
        message, streams, _, _ = socket.recv_fds(connection, 1 << 16, 3)
        if os.fork() == 0:
            for number, stream in enumerate(streams):
                os.dup2(stream, number)
            sys.argv = json.loads(message)
            runpy.run_path(sys.argv[0], run_name="__main__")
        for stream in streams:
            os.close(stream)
        connection.close()


def connect(address, arguments):
    if "-c" in arguments:  # Asked whether PyTorch is there.
        return
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        socket.send_fds(connection, [json.dumps(arguments[-2:]).encode()], [0, 1, 2])
        connection.recv(1)


if __name__ == "__main__":
    if len(sys.argv) == 2:
        serve(sys.argv[1])
    else:
        connect(sys.argv[1], sys.argv[2:])
