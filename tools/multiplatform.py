"""Packs the images of a release: each for every architecture, and with an SBOM for each."""

import argparse
import json
import tempfile
from pathlib import Path

from tools.common import REPOSITORY, Json, run, run_main
from tools.images import packers
from tools.oci import INDEX, MANIFEST, Layout
from tools.systems import system_of

_SPDX = "https://spdx.dev/Document"


def _sbom_of(image: Layout, reference: str) -> Json:
    name, _, version = reference.removeprefix("refit.local/").partition(":")
    syft = ["env", "SYFT_CHECK_FOR_APP_UPDATE=false", REPOSITORY / ".tools/supply_chain/bin/syft"]
    source = [f"oci-dir:{image.folder}", f"--source-name={name}", f"--source-version={version}"]
    document: Json = json.loads(run(*syft, "scan", *source, "--output=spdx-json"))
    return document


def _attestation(layout: Layout, reference: str, digest: str, sbom: Json) -> Json:
    """As BuildKit stores one, so that Docker shows it and a copy of the index takes it along."""
    statement = {
        "_type": "https://in-toto.io/Statement/v0.1",
        "predicateType": _SPDX,
        "subject": [{"name": reference, "digest": {"sha256": digest.removeprefix("sha256:")}}],
        "predicate": sbom,
    }
    layer = layout.add_blob("application/vnd.in-toto+json", statement)
    no_platform = {"architecture": "unknown", "os": "unknown"}
    settings = {**no_platform, "config": {}, "rootfs": {"type": "layers", "diff_ids": [layer["digest"]]}}
    manifest = {
        "schemaVersion": 2,
        "mediaType": MANIFEST,
        "config": layout.add_blob("application/vnd.oci.image.config.v1+json", settings),
        "layers": [{**layer, "annotations": {"in-toto.io/predicate-type": _SPDX}}],
    }
    about = {"vnd.docker.reference.type": "attestation-manifest", "vnd.docker.reference.digest": digest}
    return {**layout.add_blob(MANIFEST, manifest), "platform": no_platform, "annotations": about}


def pack_release(layout: Layout, builds: list[Path]) -> list[str]:
    """`builds` has a folder of Refit's programs for each architecture."""
    images: dict[str, list[Json]] = {}
    for binaries in builds:
        platform = {"architecture": system_of(binaries).architecture, "os": "linux"}
        for pack in packers(binaries):
            # syft reads a layout only if it holds one image.
            with tempfile.TemporaryDirectory(prefix="refit-image-") as scratch:
                reference = pack(alone := Layout(Path(scratch, "image")))
                alone.remove_unused_blobs()
                image = layout.add_blobs_of(alone.folder)
                images.setdefault(reference, []).extend(
                    [
                        {**image, "platform": platform},
                        _attestation(layout, reference, image["digest"], _sbom_of(alone, reference)),
                    ]
                )
    for reference, manifests in images.items():
        index = {"schemaVersion": 2, "mediaType": INDEX, "manifests": manifests}
        layout.set_tag(reference, layout.add_blob(INDEX, index))
    return list(images)


def sboms_of(layout: Layout, reference: str) -> dict[str, Json]:
    """By architecture."""
    manifests = layout.document(str(layout.digest_of(reference)))["manifests"]
    architectures = {each["digest"]: each["platform"]["architecture"] for each in manifests}
    return {
        architectures[subject]: layout.document(layout.document(each["digest"])["layers"][0]["digest"])[
            "predicate"
        ]
        for each in manifests
        if (subject := each.get("annotations", {}).get("vnd.docker.reference.digest"))
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m tools.multiplatform", description=__doc__)
    parser.add_argument("layout", type=Path, help="the layout's folder; made if missing")
    parser.add_argument(
        "--bin", type=Path, required=True, nargs="+", help="the folder of each architecture's programs"
    )
    options = parser.parse_args()
    layout = Layout(options.layout.resolve())
    references = pack_release(layout, options.bin)
    layout.keep_only(references)
    for reference in references:
        print(f"oci:{options.layout}:{reference}")


if __name__ == "__main__":
    run_main("multiplatform", main)
