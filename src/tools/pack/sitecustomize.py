# Written by torchserve-node pack.
#
# TorchServe puts the model's folder on PYTHONPATH, so Python imports this file as it starts. When it
# was started as this model's worker, it becomes the Node worker instead, under the same process id.
import os
import sys


def _become_node_worker():
    runtime = os.path.join(os.path.dirname(os.path.abspath(__file__)), "torchserve-node-runtime")
    command = [os.environ.get("TORCHSERVE_NODE") or "torchserve-node"]
    try:
        if os.path.isdir(runtime):
            command = [os.path.join(runtime, "node"), os.path.join(runtime, "dist", "torchserve-node.js")]
            # Unpacking drops the executable bit.
            if not os.access(command[0], os.X_OK):
                os.chmod(command[0], 0o755)
        os.execvp(command[0], command + ["worker"] + sys.argv[1:])
    except OSError as error:
        print(
            "This model runs on torchserve-node, and %r could not be started: %s. Install Node.js 20"
            " or later, and then 'npm install -g' the torchserve-node tarball, as its README shows. The"
            " command must be on TorchServe's PATH, or its full path in TORCHSERVE_NODE. Or pack the"
            " model with --standalone." % (command[0], error.strerror)
        )
        sys.stdout.flush()
        # Python ignores an exception here, and would go on to start its own worker.
        os._exit(1)


if getattr(sys, "argv", [""])[0].endswith("model_service_worker.py"):
    _become_node_worker()
