# Written by torchserve-node pack.
#
# TorchServe puts the model's folder on PYTHONPATH, so Python imports this file as it starts. When it
# was started as this model's worker, it becomes the Node worker instead, under the same process id.
import os
import sys


def _become_node_worker():
    worker = os.environ.get("TORCHSERVE_NODE") or "torchserve-node"
    try:
        os.execvp(worker, [worker, "worker"] + sys.argv[1:])
    except OSError as error:
        print(
            "This model runs on torchserve-node, and %r could not be started: %s. Install Node.js 20"
            " or later, and then, in a checkout of torchserve-node, run 'npm ci --ignore-scripts &&"
            " npm run build && npm link'. The torchserve-node command must be on TorchServe's PATH,"
            " or its full path in TORCHSERVE_NODE." % (worker, error.strerror)
        )
        sys.stdout.flush()
        # Python ignores an exception here, and would go on to start its own worker.
        os._exit(1)


if getattr(sys, "argv", [""])[0].endswith("model_service_worker.py"):
    _become_node_worker()
