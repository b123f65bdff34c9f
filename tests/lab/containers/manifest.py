"""The DaemonSet's pod, and that pod after each change that the manifest's comments describe."""
import copy
import re

import yaml


class Manifest:
    def __init__(self, path):
        text = path.read_text()
        self.daemon_set = yaml.safe_load(text)
        self.pod = self.daemon_set["spec"]["template"]["spec"]
        (self.resource,) = (name for name in self.pod["containers"][0]["resources"]["limits"] if "/" in name)
        self._for_fwctl, self._for_no_plugin = map(yaml.safe_load, re.findall(r"# +(securityContext: .*)", text))

    def variants(self):
        pods = {}

        def variant(name, plugin=True, **settings):
            pod = pods[name] = copy.deepcopy(self.pod) | settings
            if not plugin:
                del pod["containers"][0]["resources"]["limits"][self.resource]
            return pod, pod["containers"][0]

        variant("unchanged")
        variant("own-network", hostNetwork=False)
        variant("host-pid", hostPID=True)
        variant("no-plugin", plugin=False)
        variant("privileged", plugin=False)[1].update(self._for_no_plugin)
        variant("fwctl", plugin=False)[1].update(self._for_fwctl)

        _, engine = variant("no-usr")
        engine["volumeMounts"] = [mount for mount in engine["volumeMounts"] if mount["mountPath"] != "/usr"]

        pod, engine = variant("host-path", plugin=False)
        pod["volumes"].append({"name": "verbs", "hostPath": {"path": "/dev/infiniband"}})
        engine["volumeMounts"].append({"name": "verbs", "mountPath": "/dev/infiniband"})
        return pods
