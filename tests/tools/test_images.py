import json
import tarfile

import pytest

from tools.common import ToolError
from tools.images import EXAMPLES, pack_agent, pack_operator, pack_package
from tools.oci import Layout


@pytest.fixture
def layout(tmp_path):
    return Layout(tmp_path / "a: folder" / "images")


def unpack(layout, reference):
    """The image's settings, and the members of its layer by name."""
    manifest = json.loads(layout.blob(layout.digest_of(reference)).read_text())
    settings = json.loads(layout.blob(manifest["config"]["digest"]).read_text())["config"]
    with tarfile.open(layout.blob(manifest["layers"][0]["digest"])) as layer:
        return settings, {member.name.removeprefix("."): member for member in layer}


def test_the_operator_runs_as_nobody_special_with_zones_and_authorities(layout, binaries):
    settings, files = unpack(layout, pack_operator(layout, binaries))

    assert settings["User"] == "65532:65532"
    for path in (
        *settings["Entrypoint"],
        "/usr/share/zoneinfo/Europe/Berlin",
        "/etc/ssl/certs/ca-certificates.crt",
    ):
        assert files[path].size > 0
    assert all(member.mode & 0o004 and member.uid == 0 for member in files.values())


def test_the_agent_is_all_that_its_image_holds_but_for_licences_and_versions(layout, binaries):
    settings, files = unpack(layout, pack_agent(layout, binaries))

    assert "/usr/share/doc/refit/licences/libc6-dev" in files
    assert "/var/lib/dpkg/status.d/libssl-dev" in files
    notices = ("/usr/share/doc/", "/var/lib/dpkg/status.d/", "/etc/os-release")
    rest = [path for path, member in files.items() if not member.isdir() and not path.startswith(notices)]
    assert rest == settings["Entrypoint"]


def test_a_package_keeps_its_modes_and_links(layout, tmp_path):
    folder = tmp_path / "package"
    folder.mkdir()
    (folder / "config.json").write_text("{}")
    (folder / "config.json").chmod(0o640)
    (folder / "link").symlink_to("../elsewhere")

    _, files = unpack(layout, pack_package(layout, folder, "localhost:5000/team/package:1.0.0-rc.1"))

    assert files["/skyhook-package/config.json"].mode & 0o777 == 0o640
    assert files["/skyhook-package/link"].linkname == "../elsewhere"
    assert {"/bin/sh", "/bin/mkdir", "/bin/cp"} <= files.keys()


@pytest.mark.parametrize("reference", ["tuning", "tuning:1.0.0", "example.test/tuning", "team/tuning:1.0.0"])
def test_a_reference_needs_its_registry_and_tag(layout, reference):
    with pytest.raises(ToolError, match="not a full image reference"):
        pack_package(layout, EXAMPLES / "scripts/package", reference)


def test_a_folder_without_config_json_is_not_packed(layout):
    with pytest.raises(ToolError, match=r"no config\.json"):
        pack_package(layout, EXAMPLES / "scripts", "example.test/scripts:1.0.0")
