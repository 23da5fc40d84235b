import pytest

from tools.common import run
from tools.dist import write_release
from tools.oci import Layout


@pytest.fixture(scope="session")
def images(binaries):
    return Layout(binaries.parent / "release-images")


@pytest.fixture(scope="session")
def release(tmp_path_factory, binaries, images):
    folder = tmp_path_factory.mktemp("release")
    write_release([binaries, binaries.parent / "cross/bin"], images, folder, "https://example.test/files/")
    return folder


@pytest.fixture(scope="session")
def installed(release, tmp_path_factory):
    """The folder of programs that the .deb would fill."""
    root = tmp_path_factory.mktemp("deb")
    run("dpkg-deb", "--extract", next(release.glob("*.deb")), root)
    return root / "usr/bin"
