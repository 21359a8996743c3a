"""Reads the few settings that the hooks obey, without the libraries that check the whole config."""

from pipeline.home.paths import Home


def setting(home: Home, table: str, key: str) -> object:
    """None when it is not set. So too when the config is broken, which every other command reports."""
    data = home.config.read_bytes() if home.config.exists() else b""
    # Most configs never name it, and need no parser. UTF-16 has a zero beside each letter.
    if not all(name.encode() in data.replace(b"\0", b"") for name in (table, key)):
        return None
    import tomllib

    from pipeline.text.clean import decode

    try:
        return tomllib.loads(decode(data))[table][key]
    except (ValueError, KeyError, TypeError):
        return None
