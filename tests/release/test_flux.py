"""The chart as Flux packs it."""

from tools.common import REPOSITORY, run
from tools.sandbox.cluster import kubernetes_programs
from tools.sandbox.install import CHART


def test_the_artifact_renders_what_the_chart_does(tmp_path):
    artifact = tmp_path / "artifact.tgz"
    flux = REPOSITORY / ".tools/flux/bin/flux"
    run(flux, "build", "artifact", "--path", CHART, "--output", artifact)
    (unpacked := tmp_path / "chart").mkdir()
    run("tar", "--extract", "--file", artifact, "--directory", unpacked)

    template = [kubernetes_programs() / "helm", "template", "refit", "--namespace=skyhook"]
    assert run(*template, unpacked) == run(*template, CHART)
