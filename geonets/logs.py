"""The package logger. Its messages go to standard output, unless a caller changes its level or handlers."""

import logging
from contextlib import suppress


class _StandardOutputHandler(logging.Handler):
    """Looks up `sys.stdout` for each record, since notebooks and the command line replace it."""

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(BrokenPipeError):  # in a worker process, whose output is not wrapped by the command line
            print(self.format(record), flush=True)


logger = logging.getLogger("geonets")
logger.addHandler(_StandardOutputHandler())
logger.setLevel(logger.level or logging.INFO)  # a caller may set the level before this module is imported
logger.propagate = False  # a root handler would print each message again
