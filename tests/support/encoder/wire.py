"""Integers, strings and arrays as Kafka lays them out. Everything fixed-width is big-endian."""

import base64


def i8(number):
    return number.to_bytes(1, "big", signed=True)


def i16(number):
    return number.to_bytes(2, "big", signed=True)


def i32(number):
    return number.to_bytes(4, "big", signed=True)


def i64(number):
    return number.to_bytes(8, "big", signed=True)


def u32(number):
    return number.to_bytes(4, "big")


def uvarint(number):
    out = bytearray()
    while number >= 128:
        number, low = divmod(number, 128)
        out.append(low + 128)
    out.append(number)
    return bytes(out)


def zigzag(number):
    return uvarint(2 * number if number >= 0 else -2 * number - 1)


def sized(data, encode_length):
    """`data` behind its length, which is -1 for null."""
    return encode_length(-1) if data is None else encode_length(len(data)) + data


def string(text):
    return sized(text.encode(), i16)


def compact_string(text):
    return sized(None if text is None else text.encode(), lambda length: uvarint(length + 1))


def compact_array(encoded_items):
    return uvarint(len(encoded_items) + 1) + b"".join(encoded_items)


def tags(fields=None):
    """The section that ends every flexible struct, from a mapping of tag to encoded value."""
    fields = sorted((fields or {}).items())
    return uvarint(len(fields)) + b"".join(uvarint(tag) + sized(data, uvarint) for tag, data in fields)


def uuid(text):
    """The 16 bytes of an id in Kafka's 22-character spelling."""
    return base64.urlsafe_b64decode(text + "==")
