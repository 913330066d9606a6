"""A stand-in for `python` that has already imported PyTorch and transformers, which takes many seconds.

`warm_python.py serve FOLDER` is the server. `warm_python.py run FOLDER ARGUMENT...` is the client: it hands
its arguments, streams, directory and environment to a fork of the server, and ends as that fork does.
Where a fork would behave differently from a new interpreter, the client starts a new one instead.
"""

import marshal
import os
import resource
import select
import signal
import socket
import sys

# Variables that are read while Python starts, or while the libraries are imported.
READ_AT_START = ("PYTHON", "LD_", "LANG", "LC_", "HOME", "HF_", "TRANSFORMERS_", "TORCH_", "ATEN_", "ONEDNN_")
LIMITS = (resource.RLIMIT_AS, resource.RLIMIT_FSIZE)
MESSAGE_BYTES = 1 << 17


def start_conditions():
    variables = {name: value for name, value in os.environ.items() if name.startswith(READ_AT_START)}
    return variables, [resource.getrlimit(limit) for limit in LIMITS], os.readlink("/proc/self/ns/mnt")


def import_libraries():
    import gc

    # The usual check for a GPU initialises CUDA, which a fork then cannot use.
    os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"
    os.environ["USE_HUB_KERNELS"] = (
        "NO"  # The engine sets this too, but after these imports it has no effect.
    )
    gc.disable()
    import peft  # noqa: F401
    import torch._dynamo  # noqa: F401
    from transformers import AutoModelForCausalLM, GPT2LMHeadModel, LlamaForCausalLM  # noqa: F401

    gc.freeze()
    gc.enable()


def run_script(arguments, directory, environment, streams):
    """Does what `python SCRIPT...` does, without the second that PyTorch takes to shut down."""
    import atexit
    import runpy
    import traceback

    import numpy
    import torch

    os.setpgid(0, 0)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    os.chdir(directory)
    os.environ.clear()
    os.environ.update(environment)
    torch.set_num_threads(int(environment.get("OMP_NUM_THREADS", 1)))
    numpy.random.seed()
    sys.dont_write_bytecode |= "-B" in arguments[: script_position(arguments)]
    sys.argv = arguments[script_position(arguments) :]
    sys.path.insert(0, os.path.dirname(os.path.realpath(sys.argv[0])))
    status = 0
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as stop:
        status = stop.code or 0
        if not isinstance(status, int):
            print(status, file=sys.stderr)
            status = 1
    except BaseException:
        traceback.print_exc()
        status = 1
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def supervise(connection, request, streams):
    """Runs the script in a fork, sends the client its status, and kills it if the client dies first."""
    ended, running = os.pipe()
    signal.signal(signal.SIGCHLD, lambda *_: os.write(running, b"."))
    if (script := os.fork()) == 0:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        connection.close()
        run_script(*request, streams)
    os.setpgid(script, script)
    for stream in streams:
        os.close(stream)
    if connection in select.select([connection, ended], [], [])[0]:
        os.killpg(script, signal.SIGKILL)
    else:
        connection.send(marshal.dumps(os.waitstatus_to_exitcode(os.waitpid(script, 0)[1])))


def serve(folder):
    """Serves until standard input closes. Imports wait for the first client, as many runs have none."""
    conditions = start_conditions()
    server = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    server.bind(f"{folder}/socket")
    server.listen()
    print("ready", flush=True)
    while sys.stdin not in select.select([server, sys.stdin], [], [])[0]:
        with server.accept()[0] as connection:
            message, streams, _, _ = socket.recv_fds(connection, MESSAGE_BYTES, 3)
            if message and (request := marshal.loads(message))[0] == conditions:
                if "torch" not in sys.modules:
                    import_libraries()
                    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
                if os.fork() == 0:
                    try:
                        server.close()
                        supervise(connection, request[1:], streams)
                    finally:
                        os._exit(1)
            elif message:
                connection.send(marshal.dumps(None))
            for stream in streams:
                os.close(stream)


def script_position(arguments):
    return next((place for place, word in enumerate(arguments) if word not in ("-u", "-B")), len(arguments))


def run(folder, arguments):
    status = None
    if any(word.endswith(".py") for word in arguments[script_position(arguments) :][:1]):
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
            connection.connect(f"{folder}/socket")
            request = (start_conditions(), arguments, os.getcwd(), dict(os.environ))
            socket.send_fds(connection, [marshal.dumps(request)], [0, 1, 2])
            status = marshal.loads(connection.recv(MESSAGE_BYTES))
    if status is None:
        os.execv(sys.executable, [sys.executable, *arguments])
    if status < 0:
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)


if __name__ == "__main__":
    del sys.path[0]  # The tests' modules must not hide a script's own.
    if sys.argv[1] == "serve":
        serve(sys.argv[2])
    else:
        run(sys.argv[2], sys.argv[3:])
