"""Requests and answers over a link that may lose, damage or repeat anything."""

import json
import re
import secrets
import time
from collections import deque

from plantrc.board.ports import LinkError, Transport
from plantrc.errors import PlantrcError
from plantrc_protocol.frames import PROTOCOL_VERSION, Decoder, Frame
from plantrc_protocol.messages import ACCEPTED, REFUSED, encode_request

_MAX_TEXT_LINES = 50
# What is left of a frame that lost its start mark is nothing that the board printed.
_PIECE_OF_FRAME = re.compile(rb"[^ ]{48,}")
_MAX_DAMAGED_TRIES = 1000
_SHORTEST_SILENCE_S = 0.03
_SHORTEST_NAP_S = 0.0002
_LONGEST_NAP_S = 0.01


class BoardRefused(PlantrcError):
    def __init__(self, code: str, reason: str) -> None:
        super().__init__(f"the board refused: {reason}")
        self.code = code


class Connection:
    resend_after_silence_s = 0.5
    # Endless noise must not put off a retry for good.
    resend_after_noise_s = 2.0
    # Counted in tries and not by the clock, so that a computer that slept does not give up on waking.
    max_tries = 12

    def __init__(self, transport: Transport, port: str) -> None:
        self.transport = transport
        self.port = port
        self.board_text: deque[str] = deque(maxlen=_MAX_TEXT_LINES)
        self.resent_requests = 0
        self._has_answered = False
        self._decoder = Decoder()
        # Random, so that an answer still on its way to an earlier program is not taken for ours.
        self._sequence = secrets.randbits(16)

    def request(self, kind: int, *fields: int | bytes, data: bytes = b"") -> bytes:
        return self._open(self.exchange(kind, encode_request(kind, *fields, data=data)))

    def exchange(self, kind: int, payload: bytes) -> Frame:
        """The board's answer as it came, even if it is a refusal."""
        self._sequence = (self._sequence + 1) & 0xFFFF
        encoded = Frame(kind, self._sequence, payload).encode()
        silence_s, silent_tries, damaged_tries = self.resend_after_silence_s, 0, 0
        try:
            while silent_tries < self.max_tries and damaged_tries < _MAX_DAMAGED_TRIES:
                sent_s, damaged_before = time.monotonic(), self._decoder.damaged_frames
                self.transport.write(encoded)
                if answer := self._await_answer(silence_s):
                    self._has_answered = True
                    return answer
                self.resent_requests += 1
                if self._decoder.damaged_frames > damaged_before:
                    # The board is there, and has shown how long it takes over this request.
                    silence_s = max(3 * (time.monotonic() - sent_s), _SHORTEST_SILENCE_S)
                    damaged_tries += 1
                else:
                    silent_tries += silence_s >= self.resend_after_silence_s
                    silence_s *= 2
                silence_s = min(silence_s, self.resend_after_silence_s)
        except OSError as error:
            raise LinkError(f"lost the link to {self.port} ({error}); is it unplugged, or in use?") from error
        if damaged_tries == _MAX_DAMAGED_TRIES:
            raise LinkError(f"every answer from {self.port} arrives damaged; try another cable")
        said = f"; it said {self.board_text[-1]!r}" if self.board_text else ""
        doubt = "" if self._has_answered else ": is it a board with plantrc's firmware?"
        raise LinkError(f"no answer from {self.port}{doubt}{said}")

    def _await_answer(self, silence_s: float) -> Frame | None:
        sent_s = heard_s = time.monotonic()
        damaged_before = self._decoder.damaged_frames
        while True:
            received = self.transport.read()
            answer = None
            for item in self._decoder.feed(received):
                if not isinstance(item, bytes):
                    if item.sequence == self._sequence and item.kind in (ACCEPTED, REFUSED):
                        answer = item
                elif not _PIECE_OF_FRAME.fullmatch(item):
                    self.board_text.append(item[:200].decode(errors="replace"))
            now_s = time.monotonic()
            heard_s = now_s if received else heard_s
            if (
                answer
                or self._decoder.damaged_frames > damaged_before
                or now_s - heard_s >= silence_s
                or now_s - sent_s >= self.resend_after_noise_s
            ):
                return answer
            if not received:
                time.sleep(min(max(now_s - heard_s, _SHORTEST_NAP_S), _LONGEST_NAP_S))

    def _open(self, answer: Frame) -> bytes:
        if answer.version != PROTOCOL_VERSION:
            raise PlantrcError(
                f"the board speaks protocol {answer.version} and this plantrc speaks {PROTOCOL_VERSION}; "
                "use the same release on both"
            )
        if answer.kind == REFUSED:
            refusal = json.loads(answer.payload)
            raise BoardRefused(refusal["code"], refusal["reason"])
        return answer.payload
