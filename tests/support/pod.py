"""Does a kubelet's job for the tests: turns a pod into the configuration of an OCI runtime.

  pod.py daemonset BASE MANIFEST SECRETS [--without WHAT] [ARGUMENT...]
  pod.py app BASE TARGETS

BASE is the config.json that umoci made from the image. The first form gives the container of the
manifest, less one of the things that `pod.py grants BASE MANIFEST` lists, and with other arguments.
The second gives an unprivileged container that runs this system's Python on targets/chores.py.
"""
import json
import sys
from pathlib import Path

import yaml

# A field that is in neither set could change the container, so it is refused.
APPLIED = {"hostPID", "containers", "volumes", "args", "securityContext", "volumeMounts",
           "readOnlyRootFilesystem", "capabilities"}
IGNORED = {"automountServiceAccountToken", "enableServiceLinks", "nodeSelector", "name", "image",
           "ports", "readinessProbe", "resources", "seccompProfile", "appArmorProfile"}


def pod_in(manifest):
    documents = yaml.safe_load_all(Path(manifest).read_text())
    [pod] = [each["spec"]["template"]["spec"] for each in documents if each["kind"] == "DaemonSet"]
    [container] = pod["containers"]
    context = container["securityContext"]
    assert {*pod, *container, *context} <= APPLIED | IGNORED
    assert context["capabilities"]["drop"] == ["ALL"]
    return pod, container, context


def confine(config, capabilities, shares_pids):
    names = [f"CAP_{name}" for name in capabilities]
    config["process"]["capabilities"] = dict.fromkeys(["bounding", "effective", "permitted"], names)
    config["process"]["terminal"] = False
    config["process"].pop("rlimits", None)
    config["linux"].pop("resources", None)
    kinds = ["mount", "network", "ipc", "uts", "cgroup"] + ["pid"] * (not shares_pids)
    config["linux"]["namespaces"] = [{"type": kind} for kind in kinds]


def bind(config, source, place):
    config["mounts"].append({"source": source, "destination": place, "options": ["bind", "ro"]})


def grants(config, manifest):
    pod, container, context = pod_in(manifest)
    mounts = [mount["name"] for mount in container["volumeMounts"]]
    return ["hostPID"] * pod.get("hostPID", False) + context["capabilities"]["add"] + mounts


def daemonset(config, manifest, secrets, *words):
    pod, container, context = pod_in(manifest)
    without, words = (words[1], words[2:]) if words[:1] == ("--without",) else (None, words)
    kept = set(grants(config, manifest)) - {without}
    confine(config, kept & set(context["capabilities"]["add"]), "hostPID" in kept)
    config["root"]["readonly"] = context["readOnlyRootFilesystem"]
    config["process"]["args"][1:] = words or container["args"]
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    for mount in container["volumeMounts"]:
        if mount["name"] in kept:
            secret = volumes[mount["name"]]["secret"]["secretName"]
            bind(config, f"{secrets}/{secret}", mount["mountPath"])
    return config


def app(config, targets):
    confine(config, [], False)
    config["root"] = {"path": "app-root", "readonly": True}
    config["process"]["user"] = {"uid": 1000, "gid": 1000}
    config["process"]["args"] = ["/usr/bin/python3", "/targets/chores.py"]
    for folder in "/usr", "/lib", "/lib64":
        bind(config, folder, folder)
    bind(config, targets, "/targets")
    return config


if __name__ == "__main__":
    action, base, *arguments = sys.argv[1:]
    json.dump(globals()[action](json.loads(Path(base).read_text()), *arguments), sys.stdout)
