"""Why Kafka cannot be reached. kafka-python only logs that, and raises a plain timeout."""

import logging

from kafka.errors import KafkaTimeoutError, RequestTimedOutError


class Causes(logging.Handler):
    def __init__(self) -> None:
        """It takes over the library's log, which has a line for every retry."""
        super().__init__(logging.WARNING)
        self._latest = ""
        library = logging.getLogger("kafka")
        library.addHandler(self)
        library.propagate = False

    def emit(self, record: logging.LogRecord) -> None:
        if str(record.msg).startswith("Bootstrap connection") and isinstance(record.args, tuple):
            cause = record.args[1]
            # The last try is cut short by the deadline, which says nothing of the others.
            if not (self._latest and isinstance(cause, RequestTimedOutError | KafkaTimeoutError)):
                self._latest = str(cause)

    def explain(self, error: Exception) -> str:
        is_unexplained = isinstance(error, KafkaTimeoutError) and "bootstrap" in str(error)
        if not is_unexplained:
            return str(error)
        # The library loses a refusal that arrives together with the end of the connection.
        advice = ". Check security_protocol, and the SASL name and password"
        return f"{error}. {self._latest}{advice if 'disconnected' in self._latest else ''}"
