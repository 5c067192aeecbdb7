"""What HTTP wants said beside an error."""

from sherpa.model.errors import MethodNotAllowed, Overloaded, SherpaError, Unauthenticated


class WrongMethod(MethodNotAllowed):
    def __init__(self, allowed: str) -> None:
        super().__init__(f"This call takes {allowed}.")
        self.allowed = allowed


def headers_for(error: SherpaError) -> list[tuple[bytes, bytes]]:
    match error:
        case Overloaded():
            return [(b"retry-after", b"1")]
        case Unauthenticated():
            return [(b"www-authenticate", b"Bearer")]
        case WrongMethod():
            return [(b"allow", error.allowed.encode())]
    return []
