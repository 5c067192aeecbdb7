"""The SDK. Each call is written once, as a generator that yields HTTP exchanges and does no I/O.
`blocking` and `asynchronous` run those generators over their own kind of connection."""
