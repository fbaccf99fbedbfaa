"""Seeds for reproducible random draws."""

import zlib


def derive_seed(*keys: object) -> int:
    """Return a 32-bit seed that depends only on `keys`."""
    return zlib.crc32("/".join(map(str, keys)).encode())
