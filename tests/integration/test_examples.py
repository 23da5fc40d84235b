"""The manifests in the examples and the manual, against the real definitions."""

import re

from tools.common import REPOSITORY

FENCED = re.compile(r"^```yaml\n(apiVersion: .*?)^```", re.MULTILINE | re.DOTALL)


def test_the_api_server_takes_every_manifest_and_knows_every_field(control_plane):
    examples = [path.read_text() for path in REPOSITORY.glob("examples/*/*.yaml")]
    pages = [REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md")]
    shown = [text for page in pages for text in FENCED.findall(page.read_text())]
    assert examples and shown
    # A dry run would not make the namespaces that some are in.
    manifests = re.sub(r"namespace: (shop|widgets)", "namespace: default", "\n---\n".join(examples + shown))

    made = control_plane.kubectl(
        "create", "--dry-run=server", "--validate=strict", "--filename=-", stdin=manifests
    )

    assert len(made.splitlines()) == len(re.findall(r"^kind: ", manifests, re.MULTILINE))
