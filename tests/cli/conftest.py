import pytest
from queue_desk import Desk, agent, repository


@pytest.fixture
def desk(paths, monkeypatch, tmp_path):
    """The agents a and b share the repository app and the profile night; c works in another."""
    desk = Desk(paths, monkeypatch)
    desk.app, desk.web = repository(tmp_path / "app"), repository(tmp_path / "web")
    desk.configure(agent("a", desk.app), agent("b", desk.app), agent("c", desk.web), night="ab")
    return desk
