"""TensorBoard's log. Its own writer works in a thread, where a full disk is a traceback and a cut file."""

import io
import time
from collections.abc import Mapping
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from corpora.outputs import append_line, write_whole


class Board:
    def __init__(self, folder: Path, first_step: int) -> None:
        """What an earlier run logged from `first_step` on is hidden."""
        self.file = folder / f"events.out.tfevents.{time.time_ns()}"
        restart = _record(step=first_step, session_log=SessionLog(status=SessionLog.START))
        write_whole(self.file, _record(file_version="brain.Event:2") + restart)

    def add(self, step: int, figures: Mapping[str, float]) -> None:
        values = [Summary.Value(tag=name, simple_value=value) for name, value in figures.items()]
        append_line(self.file, _record(step=step, summary=Summary(value=values)))


def _record(**fields: object) -> bytes:
    RecordWriter(record := io.BytesIO()).write(Event(wall_time=time.time(), **fields).SerializeToString())
    return record.getvalue()
