"""Replays the changes in a Gemini CLI session file, to get each message once and none that was undone."""

from collections.abc import Iterable

from pipeline.transcripts.values import Record, mapping, sequence, string


class ChatHistory:
    def __init__(self, records: Iterable[Record]) -> None:
        self.header: Record = {}
        self._messages: dict[str, Record] = {}
        self._copies: set[str] = set()
        """The messages that a compaction wrote: its summary, and the turns that it kept, under new ids."""
        self._unconfirmed: list[str] = []
        """The new messages since the last change of another kind."""
        for record in records:
            self._apply(record)

    def messages(self) -> list[Record]:
        return [message for id, message in self._messages.items() if id not in self._copies]

    def _apply(self, record: Record) -> None:
        if "type" in record:
            self._put(record)
            return
        if "$rewindTo" in record:
            self._rewind(string(record["$rewindTo"]))
        elif mapping(record.get("$patch")).get("removeIds"):
            # What is removed was not undone, only dropped from the model's context.
            self._copies.update(self._unconfirmed)
        elif "sessionId" in record:
            self.header = self.header or record
        # Earlier versions write the whole list: as the file itself, or again after a compaction.
        rewritten = bool(self._messages) and "$set" in record
        self._unconfirmed.clear()
        for message in sequence(mapping(record.get("$set", record)).get("messages")):
            if not (rewritten and string(mapping(message).get("id")) in self._messages):
                self._put(mapping(message))
        if rewritten:
            self._copies.update(self._unconfirmed)
        self._unconfirmed.clear()

    def _put(self, message: Record) -> None:
        id = string(message.get("id")) or f"line {len(self._messages)}"
        if id not in self._messages:
            self._unconfirmed.append(id)
        self._messages[id] = message

    def _rewind(self, id: str) -> None:
        while id in self._messages:
            self._messages.popitem()
