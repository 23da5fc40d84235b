"""Writes the definitions of nodewright.nvidia.com from those of skyhook.nvidia.com."""

from pathlib import Path

from tools.common import REPOSITORY, ToolError, run_main

FOLDER = REPOSITORY / "deploy/chart/definitions"

_NAMES = {"skyhook": "nodewright", "Skyhook": "NodeWright"}
_DIFFERENCES = {
    """\
                      description: The image's repository, such as registry.example/tuning. A tag is dropped.
""": """\
                      description: The image's repository, with no tag or digest.
                      pattern: ^\\S+$
""",
    """\
                      description: A digest, written sha256:HEX, to pull in place of the tag.
""": """\
                      description: A digest, written sha256:HEX, to pull in place of the tag.
                      pattern: ^sha256:[0-9a-f]{64}$
""",
    """\
                    gracefulShutdown:
""": """\
                    stageTimeout:
                      description: >-
                        How long one attempt at a stage may run, such as 20m. 0 is no limit. The default is
                        the operator's JOB_STAGE_TIMEOUT.
                      type: string
                    gracefulShutdown:
""",
    """\
              autoTaintNewNodes:
""": """\
              runtimeRequiredCordonAfter:
                description: >-
                  With runtimeRequired, cordon the node as the taint is lifted. That cordon is yours to lift.
                type: boolean
                default: false
              autoTaintNewNodes:
""",
}


def _derived(source: str, differences: dict[str, str]) -> str:
    text = (FOLDER / source).read_text()
    for old, new in differences.items():
        if text.count(old) != 1:
            raise ToolError(f"{source} must have this line once:\n{old}")
        text = text.replace(old, new)
    for old, new in _NAMES.items():
        text = text.replace(old, new)
    return f"# Edit {source}, and run `python3 -m tools.nodewright_crds` to write this file.\n{text}"


def definitions() -> dict[Path, str]:
    return {
        FOLDER / "nodewrights.yaml": _derived("skyhooks.yaml", _DIFFERENCES),
        FOLDER / "nodewright-deploymentpolicies.yaml": _derived("deploymentpolicies.yaml", {}),
    }


def main() -> None:
    for path, text in definitions().items():
        path.write_text(text)


if __name__ == "__main__":
    run_main("nodewright_crds", main)
