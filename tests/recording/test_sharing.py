"""Reaching a board through the recorder that holds its port."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from plantrc import experiment
from plantrc.board.client import connect
from plantrc.board.sharing import SharedPort, visit_recorder
from plantrc.dataset.cache_folder import cache_folder
from plantrc.errors import PlantrcError


@pytest.fixture
def shared(board):
    board.start()
    with closing(SharedPort(board.client.connection)) as shared:
        shared.open()
        yield shared


def while_serving(shared, action):
    with ThreadPoolExecutor() as pool:
        done = pool.submit(action)
        while not done.done():
            shared.serve()
        return done.result()


def invitation():
    (path,) = (cache_folder() / "recorders").iterdir()
    return path


def test_a_guest_may_look_and_stop_and_nothing_else(board, shared):
    def erase_card():
        with connect(port, through_recorder=True) as guest:
            guest.erase_card()

    port = board.client.connection.port
    for refused in (lambda: experiment.start(port, replace=True), erase_card):
        with pytest.raises(PlantrcError, match="plantrc record is using"):
            while_serving(shared, refused)
    assert while_serving(shared, lambda: experiment.status(port)).running
    assert while_serving(shared, lambda: experiment.stop(port)).state == "stopped"


def test_a_caller_without_the_key_gets_nothing_and_keeps_nobody_out(board, shared):
    address = ("127.0.0.1", int.from_bytes(invitation().read_bytes()[:2], "little"))
    with socket.create_connection(address, 30) as guessing, socket.create_connection(address, 30):
        guessing.sendall(bytes(16))
        assert while_serving(shared, lambda: guessing.recv(100)) == b""
        assert while_serving(shared, lambda: experiment.status(board.client.connection.port)).running


def test_a_guest_whose_key_has_arrived_is_not_displaced_by_the_next(shared):
    content = invitation().read_bytes()
    address = ("127.0.0.1", int.from_bytes(content[:2], "little"))
    with socket.create_connection(address, 30) as first:
        shared.serve()
        first.sendall(content[2:18])
        first.shutdown(socket.SHUT_WR)
        with socket.create_connection(address, 30):
            assert while_serving(shared, lambda: first.recv(100)) == content[18:]


def test_an_invitation_is_private_and_leads_only_to_its_own_recorder(board, shared):
    port, path = board.client.connection.port, invitation()
    assert path.parent.stat().st_mode & 0o077 == 0
    path.write_bytes(path.read_bytes()[:-16] + bytes(16))
    assert while_serving(shared, lambda: visit_recorder(port)) is None
    shared.close()
    assert not path.exists() and visit_recorder(port) is None
