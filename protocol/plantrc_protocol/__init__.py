"""What board and host must agree on. No I/O; the same files run under CPython and MicroPython."""

RELEASE = "0.1.0"
