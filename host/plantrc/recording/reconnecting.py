"""Finding the same board again, under whatever name, without opening other devices' ports."""

from collections import Counter

from plantrc.board import ports
from plantrc.board.client import BoardClient
from plantrc.board.ports import LinkError, UsbPort
from plantrc.errors import PlantrcError

# A newcomer that looks like the board is left alone after this many tries, until it is plugged in again.
_MAX_TRIES = 3


class BoardFinder:
    def __init__(self, board: BoardClient) -> None:
        self._board = board
        self._board_id = board.description.board_id
        self._own: UsbPort | None = None
        self._tries: Counter[str] = Counter()  # by USB socket
        self.look_around()

    def look_around(self) -> None:
        """While the board answers, whatever else is plugged in is known to be something else."""
        port = self._board.connection.port
        if "://" in port or ports.sim_folder(port):
            return
        attached = ports.usb_ports()
        self._own = ports.usb_port(port, attached)
        self._tries = Counter({each.socket: _MAX_TRIES for each in attached if each != self._own})

    def reconnect(self) -> None:
        """One round of tries. LinkError if the board was not found."""
        failure = LinkError("the board is not plugged in")
        for port, socket in self._candidates():
            try:
                self._board.reopen(port)
                self._tries[socket] += 1
                self.check_identity()
            except PlantrcError as error:
                self._board.close()
                failure = LinkError(str(error))
            else:
                self.look_around()
                return
        raise failure

    def check_identity(self) -> None:
        connection = self._board.connection
        found = BoardClient(connection).description.board_id
        if found != self._board_id:
            raise LinkError(f"{connection.port} is now board {found}, not {self._board_id}")

    def _candidates(self) -> list[tuple[str, str]]:
        own = self._own
        if own is None:
            return [(self._board.connection.port, "")]
        attached = ports.usb_ports()
        self._tries = Counter({each.socket: self._tries[each.socket] for each in attached})
        alike = [
            each for each in attached if (each.usb_id, each.serial_number) == (own.usb_id, own.serial_number)
        ]
        return [
            (each.device, each.socket)
            for each in alike
            if each.socket == own.socket
            or each.serial_number == self._board_id
            or self._tries[each.socket] < _MAX_TRIES
        ]
