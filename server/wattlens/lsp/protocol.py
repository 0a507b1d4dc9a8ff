"""Mends two habits of pygls that show over a long session."""

from typing import Any

from pygls.protocol import LanguageServerProtocol


class Protocol(LanguageServerProtocol):
    def _handle_cancel_notification(self, msg_id: str | int) -> None:
        # A cancellation often crosses its answer on the way, which is nothing to warn of.
        if msg_id in self._request_futures:
            super()._handle_cancel_notification(msg_id)

    def _execute_handler(self, msg_id: str | int, *args: Any, **kwargs: Any) -> None:
        super()._execute_handler(msg_id, *args, **kwargs)
        # pygls keeps for ever the futures of commands, and of the notifications that it handles itself.
        if future := self._request_futures.get(msg_id):
            future.add_done_callback(lambda _: self._request_futures.pop(msg_id, None))
