"""Sending alerts through Apprise. Its URLs hold secrets, so no message here ever shows one."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from threading import Event, Lock, Thread

from plantrc.durations import format_utc, now_utc_ms
from plantrc.errors import PlantrcError
from plantrc.extras import require_extra
from plantrc.monitoring.alerts import AlertPolicy
from plantrc.monitoring.problems import Problems
from plantrc.run.events import append_events, iter_events

_LOOK_INTERVAL_S = 1.0
_LAST_TRY_S = 10.0


class Recipients:
    def __init__(self, urls: str | Sequence[str]) -> None:
        require_extra("alerts", "apprise")
        import apprise

        logging.getLogger("apprise").disabled = True  # its warnings quote URLs
        self._services = []
        for number, url in enumerate([urls] if isinstance(urls, str) else urls, 1):
            self._services.append(apprise.Apprise())
            if not self._services[-1].add(url):
                raise PlantrcError(
                    f"alert URL {number} is not one that Apprise knows, like ntfys://HOST/TOPIC"
                )

    def send(self, title: str, text: str) -> list[int]:
        """Returns the numbers, from 1, of the URLs that did not take it."""
        failed = []
        for number, service in enumerate(self._services, 1):
            taken = False
            with suppress(Exception):  # a plugin's failure, whose words may hold the secret
                taken = bool(service.notify(text, title, notify_type="warning", body_format="text"))
            failed += [number] * (not taken)
        return failed

    def __len__(self) -> int:
        return len(self._services)


def send_test_alert(urls: str | Sequence[str]) -> None:
    """Send a message to each of the Apprise `urls`, and fail unless all take it."""
    if not urls:
        raise PlantrcError("there is nobody to alert; give --alert URL, or set PLANTRC_ALERT")
    if failed := Recipients(urls).send("plantrc", "This is a test. Alerts will reach you here."):
        raise PlantrcError(f"alert URL {', '.join(map(str, failed))} did not take the message")


class Alerter:
    """Sends from a thread of its own, so that a slow server never holds up the recording."""

    def __init__(self, recipients: Recipients, run: Path, title: str, say: Callable[[str], None]) -> None:
        self._recipients = recipients
        self._run = run
        self._title = title
        self._say = say
        self._policy = AlertPolicy(iter_events(run), time.time())
        self._lock = Lock()
        self._closing = Event()
        self._thread = Thread(target=self._work, name="alerts", daemon=True)
        self._thread.start()

    def observe(self, problems: Problems) -> None:
        with self._lock:
            self._policy.observe(problems, time.time())

    def close(self) -> None:
        self._closing.set()
        self._thread.join(_LAST_TRY_S)

    def _work(self) -> None:
        while not self._closing.wait(_LOOK_INTERVAL_S):
            self._send_if_due()
        self._send_if_due(at_once=True)

    def _send_if_due(self, at_once: bool = False) -> None:
        with self._lock:
            message = self._policy.next_message(time.time(), at_once)
        if message is None:
            return
        failed = self._recipients.send(self._title, message.text)
        # If anybody has it, trying again would tell them twice.
        is_delivered = len(failed) < len(self._recipients)
        with self._lock:
            if is_delivered:
                self._policy.delivered(message, time.time())
            else:
                self._policy.failed(time.time())
        if failed:
            self._say(f"An alert did not reach URL {', '.join(map(str, failed))}.")
        if is_delivered:
            with suppress(OSError):  # it may have been about a full disk
                event = {"kind": "alert", "time": format_utc(now_utc_ms()), **asdict(message)}
                append_events(self._run, [event])
