import pytest
from artifacts import once
from packages import output, this_release


@pytest.fixture(scope="session")
def built(run_folder, source):
    return this_release(run_folder, source)


@pytest.fixture(scope="session")
def usr(run_folder, built):
    """The .deb's /usr, unpacked. Its program runs from there, on this machine's Debian packages."""
    return once(run_folder / "unpacked", lambda folder: output("dpkg-deb", "--extract", built.deb, folder)) / "usr"
