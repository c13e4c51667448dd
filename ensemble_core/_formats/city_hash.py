"""CityHash64, in the first version of that function, by which CatBoost names a category."""

_MASK = 2**64 - 1
_K0, _K1, _K2, _K3 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F, 0xC949D7C7509E6557
_MULTIPLIER = 0x9DDFEA08EB382D69


def _word(data: bytes, start: int, size: int = 8) -> int:
    start %= len(data)
    return int.from_bytes(data[start : start + size], "little")


def _rotated(value: int, bits: int) -> int:
    value &= _MASK
    return (value >> bits | value << 64 - bits) & _MASK


def _mixed(value: int) -> int:
    value &= _MASK
    return value ^ value >> 47


def _joined(low: int, high: int) -> int:
    first = _mixed((low ^ high) * _MULTIPLIER)
    return _mixed((high ^ first) * _MULTIPLIER) * _MULTIPLIER & _MASK


def _of_block(data: bytes, start: int, a: int, b: int) -> tuple[int, int]:
    """Hash 32 bytes with two seeds."""
    w, x, y, z = (_word(data, start + 8 * k) for k in range(4))
    a += w
    b = _rotated(b + a + z, 21) + _rotated(a + x + y, 44)
    return (a + x + y + z) & _MASK, (b + a) & _MASK


def _up_to_16(data: bytes) -> int:
    n = len(data)
    if n > 8:
        return _joined(_word(data, 0), _rotated(_word(data, -8) + n, n)) ^ _word(data, -8)
    if n >= 4:
        return _joined(n + (_word(data, 0, 4) << 3), _word(data, -4, 4))
    if n == 0:
        return _K2
    return _mixed((data[0] + (data[n >> 1] << 8)) * _K2 ^ (n + (data[-1] << 2)) * _K3) * _K2


def _up_to_32(data: bytes) -> int:
    a, b, c, d = _word(data, 0) * _K1, _word(data, 8), _word(data, -8) * _K2, _word(data, -16) * _K0
    return _joined(
        _rotated(a - b, 43) + _rotated(c, 30) + d, a + _rotated(b ^ _K3, 20) - c + len(data)
    )


def _up_to_64(data: bytes) -> int:
    def half(a: int, z: int, second: int, third: int) -> tuple[int, int]:
        turned = _rotated(a + z, 52) + _rotated(a, 37) + _rotated(a + second, 7)
        a += second + third
        return a + z, turned + _rotated(a, 31)

    start = _word(data, 0) + (len(data) + _word(data, -16)) * _K0
    v = half(start, _word(data, 24), _word(data, 8), _word(data, 16))
    w = half(
        _word(data, 16) + _word(data, -32), _word(data, -8), _word(data, -24), _word(data, -16)
    )
    return _mixed(_mixed((v[0] + w[1]) * _K2 + (w[0] + v[1]) * _K0) * _K0 + v[1]) * _K2


def _longer(data: bytes) -> int:
    n = len(data)
    x, y, z = _word(data, 0), _word(data, -16) ^ _K1, _word(data, -56) ^ _K0
    v, w = _of_block(data, n - 64, n, y), _of_block(data, n - 32, n * _K1, _K0)
    z += _mixed(v[1]) * _K1
    x, y = _rotated(z + x, 39) * _K1, _rotated(y, 33) * _K1
    for start in range(0, (n - 1) & ~63, 64):
        x = _rotated(x + y + v[0] + _word(data, start + 16), 37) * _K1 ^ w[1]
        y = _rotated(y + v[1] + _word(data, start + 48), 42) * _K1 ^ v[0]
        z = _rotated(z ^ w[0], 33)
        v = _of_block(data, start, v[1] * _K1, x + w[0])
        w = _of_block(data, start + 32, z + w[1], y)
        x, z = z, x
    return _joined(_joined(v[0], w[0]) + _mixed(y) * _K1 + z, _joined(v[1], w[1]) + x)


def category_hash(text: str) -> int:
    """Return the low 32 bits of the hash, with a sign, as CatBoost's JSON has them."""
    data = text.encode()
    sizes = ((16, _up_to_16), (32, _up_to_32), (64, _up_to_64))
    value = next((function for most, function in sizes if len(data) <= most), _longer)(data)
    return (value + 2**31) % 2**32 - 2**31
