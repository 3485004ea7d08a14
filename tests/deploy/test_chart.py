"""What real Helm makes of the chart, against Kubernetes' schemas. No cluster is started."""

import os
import subprocess
import time

import kubernetes_validate
import pytest
import yaml

from rota_services.host import programs
from rota_services.process import VERSION
from tests.deploy.conftest import ROOT

CHART = ROOT / "infra" / "helm"
KUBERNETES = "1.34"
IMAGE = "image.repository=registry.example/rota"


def helm(tmp_path, *values):
    program = programs.fetch("helm", ["kubernetes-helm 4.*"]) / "bin" / "helm"
    argv = [program, "template", "acme", CHART, "--kube-version", KUBERNETES]
    argv += [f"--set={value}" for value in values]
    return subprocess.run(argv, env={"HOME": str(tmp_path)}, capture_output=True, text=True)


def rendered(tmp_path, *values):
    done = helm(tmp_path, IMAGE, *values)
    assert (done.returncode, done.stderr) == (0, "")
    found = {}
    for each in filter(None, yaml.safe_load_all(done.stdout)):
        kubernetes_validate.validate(each, KUBERNETES, strict=True)
        found[each["kind"], each["metadata"]["name"].removeprefix("acme-")] = each
    return found


def pod_of(workload):
    """With its one container, and that one's variables."""
    pod = workload["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    claims = [each["metadata"] for each in workload["spec"].get("volumeClaimTemplates", ())]
    volumes = sorted(each["name"] for each in (*pod["volumes"], *claims))
    assert sorted(mount["name"] for mount in container["volumeMounts"]) == volumes
    return pod, container, {each["name"]: each.get("value") for each in container.get("env", ())}


def test_by_default_it_migrates_first_and_runs_with_no_rights(tmp_path):
    found = rendered(tmp_path)

    job, api, worker = found["Job", "migrate"], *(found["Deployment", n] for n in ("api", "worker"))
    assert job["metadata"]["annotations"]["helm.sh/hook"] == "pre-install,pre-upgrade"
    for pod, container, _ in map(pod_of, (job, api, worker)):
        assert container["image"] == f"registry.example/rota:{VERSION}"
        assert pod["securityContext"]["seccompProfile"] == {"type": "RuntimeDefault"}
        assert container["securityContext"] == {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        }
    assert (
        found["Service", "api"]["spec"]["selector"] == api["spec"]["template"]["metadata"]["labels"]
    )
    probes = {k: v["httpGet"]["path"] for k, v in pod_of(api)[1].items() if k.endswith("Probe")}
    assert (probes["readinessProbe"], probes["livenessProbe"]) == ("/readyz", "/healthz")

    _, container, env = pod_of(worker)
    alive = tmp_path / "alive"
    probe = container["livenessProbe"]["exec"]["command"]
    probe = [word.replace(env["ROTA_ALIVE_FILE"], str(alive)) for word in probe]
    verdicts = [subprocess.run(probe, capture_output=True).returncode]
    alive.touch()
    verdicts.append(subprocess.run(probe).returncode)
    os.utime(alive, (0, time.time() - 90))
    assert [*verdicts, subprocess.run(probe).returncode] == [1, 0, 1]


def test_scaling_the_sandbox_and_an_ingress(tmp_path):
    found = rendered(
        tmp_path,
        "worker.autoscaling.enabled=true,worker.sandbox.enabled=true,worker.drainSeconds=600",
        "ingress.host=rota.example,ingress.className=own,ingress.tlsSecret=tls",
        "env.ROTA_MODEL=openai:some: #model",
        "volumes[0].name=ca,volumes[0].secret.secretName=ca",
        "volumeMounts[0].name=ca,volumeMounts[0].mountPath=/etc/rota",
    )

    worker, scaler = found["Deployment", "worker"], found["HorizontalPodAutoscaler", "worker"]
    pod, container, env = pod_of(worker)
    assert (env["ROTA_DRAIN_SECONDS"], pod["terminationGracePeriodSeconds"]) == ("600", 615)
    assert (pod["hostUsers"], container["securityContext"]["procMount"]) == (False, "Unmasked")
    assert pod_of(found["Deployment", "api"])[2] == {"ROTA_MODEL": "openai:some: #model"}
    assert "replicas" not in worker["spec"]  # Or each upgrade would undo the scaling.
    assert scaler["spec"]["scaleTargetRef"]["name"] == worker["metadata"]["name"]
    wait = scaler["spec"]["metrics"][0]["external"]
    assert wait["target"]["value"] == "500m"
    assert f"as: {wait['metric']['name']}" in (ROOT / "docs/operations/kubernetes.md").read_text()
    assert ("Ingress", "api") in found


def test_workers_with_disks_keep_their_names(tmp_path):
    found = rendered(tmp_path, "worker.disk.size=20Gi,worker.disk.storageClass=fast")

    assert ("Deployment", "worker") not in found
    assert "ROTA_MACHINE" not in pod_of(found["StatefulSet", "worker"])[2]


@pytest.mark.parametrize(
    "values, cause",
    [
        ("api.replicas=3", "image.repository"),
        (f"{IMAGE},worker.drainSecond=5", "drainSecond"),
        (f"{IMAGE},worker.disk.size=1Gi,worker.autoscaling.enabled=true", "not both"),
        (f"{IMAGE},env.ROTA_MACHINE=one", "share no disk"),
    ],
)
def test_values_that_cannot_work_are_refused(tmp_path, values, cause):
    done = helm(tmp_path, values)

    assert done.returncode != 0 and cause in done.stderr
