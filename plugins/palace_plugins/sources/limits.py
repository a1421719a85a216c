"""How much an archive may hold, whatever its format."""

from palace_core import PalaceError

MAX_MEMBER_BYTES = 16 * 2**30
MAX_MEMBERS = 1_000_000
MAX_NESTING = 3
MAX_RATIO = 500
RATIO_APPLIES_FROM = 64 * 2**20
_BOMB = (
    f"it expands past the limits for an archive ({MAX_RATIO} times its size,"
    f" {MAX_MEMBER_BYTES >> 30} GB a file); if you trust it, unpack it and mine the folder"
)


class Allowance:
    """What an archive and all the archives in it may expand to."""

    def __init__(self, packed: int) -> None:
        self._packed, self._spent = packed, 0

    def check(self, size: int) -> None:
        check_ratio(self._spent + size, self._packed)

    def spend(self, size: int) -> None:
        self.check(size)
        self._spent += size


def check_ratio(expanded: int, packed: int) -> None:
    if expanded > RATIO_APPLIES_FROM and expanded > MAX_RATIO * packed:
        raise PalaceError(_BOMB)


def check_member(size: int) -> None:
    if size > MAX_MEMBER_BYTES:
        raise PalaceError(_BOMB)


def check_count(members: int) -> None:
    if members > MAX_MEMBERS:
        raise PalaceError(f"it holds over {MAX_MEMBERS:,} files; unpack it and mine the folder")
