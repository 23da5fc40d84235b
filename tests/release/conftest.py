import pytest

from tools.common import run
from tools.dist import write_release


@pytest.fixture(scope="session")
def release(tmp_path_factory, binaries):
    folder = tmp_path_factory.mktemp("release")
    write_release(binaries, folder, "https://example.test/files/")
    return folder


@pytest.fixture(scope="session")
def installed(release, tmp_path_factory):
    """The folder of programs that the .deb would fill."""
    root = tmp_path_factory.mktemp("deb")
    run("dpkg-deb", "--extract", next(release.glob("*.deb")), root)
    return root / "usr/bin"
