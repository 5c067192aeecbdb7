def specification() -> dict[str, object]:
    return {}
