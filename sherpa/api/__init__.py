"""The HTTP API. Data calls are served by a protocol class; the rest go on to Starlette."""
