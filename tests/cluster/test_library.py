import subprocess
import sys

_CHECK = """
import sys
import planner.cluster.connect
assert not {"pydantic", "requests", "kubernetes.dynamic"} & sys.modules.keys()

import kubernetes
assert callable(kubernetes.config.load_kube_config)
assert callable(kubernetes.dynamic.DynamicClient)
"""


def test_the_rest_of_the_library_loads_only_when_someone_asks_for_it():
    done = subprocess.run([sys.executable, "-c", _CHECK], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
