"""Seeds that depend on what is being done, never on what ran before."""

import zlib


def derive_seed(*parts: int | str) -> int:
    """A 32-bit seed that is the same in every process and run for the same parts."""
    return zlib.crc32(repr(parts).encode())
