"""The Helm chart on a real control plane. There is no kubelet, so the test plays its part."""

import base64
import json

import pytest
from conftest import ACTOR, ROOT, wait_for
from namespaces import namespace
from servers import Site

pytestmark = pytest.mark.cluster

CHART = ROOT / "docker/chart"
ETCD = "http://127.0.0.1:2379"
API = f"""kube-apiserver --etcd-servers={ETCD} --bind-address=127.0.0.1
    --advertise-address=127.0.0.1
    --endpoint-reconciler-type=none --cert-dir=certs --token-auth-file=tokens
    --authorization-mode=RBAC --service-account-key-file=sa.key --service-account-issuer=test
    --service-account-signing-key-file=sa.key --service-cluster-ip-range=10.96.0.0/24"""
CONTROLLERS = "job,statefulset,serviceaccount,garbagecollector"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kubernetes")
    env = {"KUBECONFIG": f"{folder}/config", "HOME": str(folder)}
    with namespace("--net") as (_, prefix), Site(folder, prefix, **env) as site:
        site.run("ip link set lo up")
        site.run("openssl genrsa -out sa.key 2048")
        (folder / "tokens").write_text("token,admin,1,system:masters\n")
        site.serve(
            f"etcd --data-dir=etcd --listen-client-urls={ETCD} --advertise-client-urls={ETCD}"
        )
        site.serve(API)
        site.run(
            "kubectl config set-cluster c --server=https://127.0.0.1:6443",
            f"--certificate-authority={folder}/certs/apiserver.crt",
        )
        site.run("kubectl config set-credentials u --token=token")
        site.run("kubectl config set-context x --cluster=c --user=u")
        site.run("kubectl config use-context x")
        wait_for(lambda: site.attempt("kubectl get --raw /readyz").stdout == "ok", "the API server")
        common = "--kubeconfig=config --secure-port=0 --leader-elect=false"
        site.serve(f"kube-controller-manager {common} --controllers={CONTROLLERS}")
        site.serve(f"kube-scheduler {common}")
        site.run("kubectl label namespace default pod-security.kubernetes.io/enforce=restricted")
        yield site


def get(site, what):
    return json.loads(site.run(f"kubectl get {what} -o json"))


def pods(site, role):
    return get(site, f"pods -l app.kubernetes.io/component={role}")["items"]


def set_status(site, what, **status):
    site.run(
        f"kubectl patch {what} --subresource=status --type=merge -p", json.dumps({"status": status})
    )


def test_the_chart_is_valid_and_its_pods_are_created(site, springbok):
    odd = '--sc2_replay_dir=a: "b" #$(c)'
    values = {
        "learners": {"count": 2, "resources": {"limits": {"nvidia.com/gpu": 1}}},
        "run": {"flags": ["--level_name=catch", odd], "metricsFrom": [{"namespaceSelector": {}}]},
        "image": {"credentials": {"registry": "r.example", "username": "u", "password": 'p"w'}},
    }
    (site.folder / "values.json").write_text(json.dumps(values))
    strict = "kubectl apply --validate=strict --dry-run=server -f -"
    for options in ["", "-f values.json --set prePull.enabled=true"]:
        rendered = site.run(f"helm template t {options}", CHART)
        site.run(strict, given=rendered)
    assert site.attempt(strict, given=rendered.replace("subdomain:", "subdomian:")).returncode != 0

    site.run("helm install t -f values.json", CHART)
    wait_for(lambda: [len(pods(site, role)) for role in ("learner", "actor")] == [2, 4], "Pods")
    learners = [pod["spec"] for pod in pods(site, "learner")]
    assert [(p["hostname"], p["subdomain"]) for p in learners] == [
        (f"t-learner-{i}", "t-learners") for i in range(2)
    ]
    assert {"medium": "Memory", "sizeLimit": "1Gi"} in [
        v.get("emptyDir") for v in learners[0]["volumes"]
    ]
    arguments = learners[1]["containers"][0]["args"]
    assert arguments[-1].replace("$$", "$") == odd
    arguments = [word.replace("$(LEARNER_INDEX)", "1") for word in arguments]
    assert "learner 1: " in springbok.run(*arguments, "--dry_run").out
    key = get(site, "secret t-key")["data"]["key"]
    (springbok.folder / "key").write_bytes(base64.b64decode(key))
    springbok.run(ACTOR, "--key_file=key", "--dry_run")

    site.run("helm upgrade t -f values.json --set actors.count=6", CHART)
    wait_for(lambda: len(pods(site, "actor")) == 6, "more actors")
    assert get(site, "secret t-key")["data"]["key"] == key
    for pod in pods(site, "actor"):
        set_status(site, f"pod {pod['metadata']['name']}", phase="Succeeded")
    site.run("kubectl wait --for=condition=Complete job/t-actor --timeout=100s")


def tainted(key, effect, **value):
    return {"taints": [{"key": key, "effect": effect, **value}]}


def test_the_pre_pull_keeps_to_its_limit_and_reaches_each_node_that_takes_it(site):
    tolerations = [
        {"key": "gpu", "operator": "Exists"},
        {"key": "team", "value": "rl", "effect": "NoSchedule"},
    ]
    open_to_it = [{}] * 4 + [
        tainted("spot", "PreferNoSchedule"),
        tainted("gpu", "NoExecute", value="big"),
        tainted("team", "NoSchedule", value="rl"),
    ]
    closed = [
        {"unschedulable": True},
        tainted("node-role.kubernetes.io/control-plane", "NoSchedule"),
        tainted("team", "NoSchedule", value="web"),
        tainted("team", "NoExecute", value="rl"),
    ]
    for number, spec in enumerate([*open_to_it, *closed, {}]):
        labels = {"kubernetes.io/hostname": f"n{number}", "pool": "rl" if number < 11 else "web"}
        room = {"cpu": "1", "memory": "1Gi", "pods": "9"}
        node = {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": f"n{number}", "labels": labels},
            "spec": spec,
            "status": {"allocatable": room, "capacity": room},
        }
        site.run("kubectl create -f -", given=json.dumps(node))
        site.run(f"kubectl taint node n{number} node.kubernetes.io/not-ready-")
    (site.folder / "pull.json").write_text(json.dumps({"prePull": {"tolerations": tolerations}}))
    helm = "helm upgrade --install p -f pull.json --set run.enabled=false,prePull.enabled=true"
    helm += ",prePull.nodeSelector.pool=rl,image.pullSecrets[0]=mine,prePull.concurrency="

    def finish_pulls(count):
        def pulling():
            placed = [pod for pod in pods(site, "pre-pull") if "nodeName" in pod["spec"]]
            found = [pod for pod in placed if pod["status"]["phase"] != "Running"]
            assert len(found) <= count
            return len(found) == count and found

        for pod in wait_for(pulling, f"{count} pulls"):
            assert pod["spec"]["imagePullSecrets"] == [{"name": "mine"}]
            set_status(
                site,
                f"pod {pod['metadata']['name']}",
                phase="Running",
                conditions=[{"type": "Ready", "status": "True"}],
            )

    assert "no node takes" in site.attempt(helm + "1,prePull.nodeSelector.pool=x", CHART).stderr
    site.run(helm + "1", CHART)
    finish_pulls(1)
    site.run(helm + "3", CHART)
    finish_pulls(3)
    finish_pulls(3)
    assert sorted(pod["spec"]["nodeName"] for pod in pods(site, "pre-pull")) == [
        f"n{i}" for i in range(7)
    ]
    assert sum(lane["spec"]["replicas"] for lane in get(site, "statefulsets")["items"]) == 7
