import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plantrc_protocol.frames import MAX_PAYLOAD_BYTES, Decoder, Frame
from plantrc_protocol.messages import MAX_CHUNK_BYTES, UPLOAD_CHUNK, encode_request

frames = st.tuples(st.integers(0, 255), st.integers(0, 0xFFFF), st.binary(max_size=80))
garbage = st.lists(st.sampled_from([b"~", b"\n", b"\r\n", b"=", b"AAAA"]) | st.binary(), max_size=6).map(
    b"".join
)


def decode(data, piece_bytes=1 << 20):
    decoder = Decoder()
    items = [
        item for i in range(0, len(data), piece_bytes) for item in decoder.feed(data[i : i + piece_bytes])
    ]
    return [(item.kind, item.sequence, item.payload) for item in items if isinstance(item, Frame)]


@given(st.lists(st.tuples(garbage, frames), max_size=5), st.integers(1, 300))
def test_every_frame_is_found_whatever_lies_between_and_however_it_is_cut_up(pieces, piece_bytes):
    stream = b"".join(junk + Frame(*frame).encode() for junk, frame in pieces)
    assert decode(stream, piece_bytes) == [frame for _, frame in pieces]


def test_no_flipped_bit_or_lost_byte_changes_a_frame_or_harms_the_next():
    first, second = (1, 7, bytes(range(40))), (2, 8, b"next")
    good = Frame(*first).encode()
    damaged = [good[:i] + good[i + 1 :] for i in range(len(good))]
    damaged += [
        good[:i] + bytes([good[i] ^ 1 << bit]) + good[i + 1 :] for i in range(len(good)) for bit in range(8)
    ]
    outcomes = [decode(bad + Frame(*second).encode()) for bad in damaged]
    assert all(outcome in ([second], [first, second]) for outcome in outcomes)
    assert outcomes.count([second]) > 0.95 * len(outcomes)


def test_a_traceback_is_kept_as_text_and_a_damaged_frame_is_counted():
    decoder = Decoder()
    items = decoder.feed(b"Traceback:\r\n  MemoryError\r\n~AQEAAA\n" + Frame(1, 2, b"").encode())
    assert items[:2] == [b"Traceback:", b"  MemoryError"]
    assert (len(items), decoder.damaged_frames) == (3, 1)


def test_endless_input_without_a_line_end_takes_bounded_memory():
    decoder = Decoder()
    decoder.feed(b"~")
    for _ in range(200):
        decoder.feed(b"A" * 1000)
        assert len(decoder._pending) < 6000
    assert decoder.feed(Frame(1, 2, b"back").encode())[-1].payload == b"back"


def test_the_longest_payload_passes_byte_by_byte_and_a_longer_one_is_refused():
    payload = bytes(range(256)) * (MAX_PAYLOAD_BYTES // 256)
    assert decode(Frame(1, 2, payload).encode().replace(b"\n", b"\r\n"), 1) == [(1, 2, payload)]
    with pytest.raises(ValueError, match="too long"):
        Frame(1, 2, payload + b"x").encode()


@given(frames)
def test_a_frame_is_printable_so_it_never_holds_ctrl_c(frame):
    encoded = Frame(*frame).encode()
    assert base64.b64decode(encoded[1:-1], validate=True)[4:-4] == frame[2]


def test_the_longest_request_fits_an_esp32s_receive_buffer():
    payload = encode_request(UPLOAD_CHUNK, 0, data=bytes(MAX_CHUNK_BYTES))
    assert len(Frame(UPLOAD_CHUNK, 0, payload).encode()) <= 260
