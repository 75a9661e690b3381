#include "jsonl.h"

#include <stdlib.h>
#include <string.h>

#define PUT(p, literal) (memcpy(p, literal, sizeof literal - 1), (p) + sizeof literal - 1)
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define FIRST_SET_BIT __builtin_ctzll
#else
#define FIRST_SET_BIT __builtin_clzll
#endif

static bool reserve(Output *out, size_t more) {
    if (out->capacity - out->size >= more) return true;
    if (out->borrowed) return false;
    size_t capacity = out->size + more + out->capacity;
    uint8_t *data = realloc(out->data, capacity);
    if (!data) return false;
    out->data = data;
    out->capacity = capacity;
    return true;
}

static uint8_t *put_integer(uint8_t *p, int64_t value) {
    static const char pairs[] = "00010203040506070809101112131415161718192021222324252627282930313233343536373839"
                                "40414243444546474849505152535455565758596061626364656667686970717273747576777879"
                                "8081828384858687888990919293949596979899";
    char digits[40] = {0}, *end = digits + 20, *first = end;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    if (value < 0) *p++ = '-';
    do {
        memcpy(first -= 2, pairs + rest % 100 * 2, 2);
    } while (rest /= 100);
    if (*first == '0') first++;
    memcpy(p, first, 20); /* a fixed size copies faster; the excess is overwritten */
    return p + (end - first);
}

/* The length of the multi-byte UTF-8 sequence at `s`, or 0 if it is not one that Python accepts. */
static int sequence_length(const uint8_t *s, const uint8_t *end) {
    int length = *s < 0xC2 ? 0 : *s < 0xE0 ? 2 : *s < 0xF0 ? 3 : *s < 0xF5 ? 4 : 0;
    if (!length || end - s < length) return 0;
    uint8_t least = *s == 0xE0 ? 0xA0 : *s == 0xF0 ? 0x90 : 0x80;
    uint8_t most = *s == 0xED ? 0x9F : *s == 0xF4 ? 0x8F : 0xBF;
    if (s[1] < least || s[1] > most) return 0;
    for (int i = 2; i < length; i++)
        if ((s[i] & 0xC0) != 0x80) return 0;
    return length;
}

typedef int8_t Lanes __attribute__((vector_size(16)));

/* Copies sixteen bytes, and says how many at their start are ASCII that JSON takes as it is. */
static inline int copy_plain(uint8_t *p, const uint8_t *s) {
    Lanes bytes;
    memcpy(&bytes, s, sizeof bytes);
    memcpy(p, s, sizeof bytes);
    Lanes special = (bytes < 0x20) | (bytes == '"') | (bytes == '\\'); /* signed: 0x80 and up are below too */
    uint64_t halves[2];
    memcpy(halves, &special, sizeof halves);
    if (halves[0]) return FIRST_SET_BIT(halves[0]) / 8;
    return halves[1] ? 8 + FIRST_SET_BIT(halves[1]) / 8 : 16;
}

static uint8_t *put_escape(uint8_t *p, uint8_t c) {
    static const char names[0x20] = {['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f', ['\r'] = 'r'};
    *p++ = '\\';
    if (c >= 0x20 || names[c]) {
        *p++ = c >= 0x20 ? c : (uint8_t)names[c];
        return p;
    }
    p = PUT(p, "u00");
    *p++ = (uint8_t)('0' + (c >> 4));
    *p++ = (uint8_t)"0123456789abcdef"[c & 15];
    return p;
}

/* NULL if the bytes are not UTF-8. */
static uint8_t *put_string(uint8_t *p, Bytes text) {
    const uint8_t *s = text.at;
    *p++ = '"';
    while (s < text.end) {
        while (text.end - s >= 16) {
            int plain = copy_plain(p, s);
            if (plain < 16) {
                p += plain, s += plain;
                break;
            }
            p += 16, s += 16; /* apart, so that the next load need not wait for `plain` */
        }
        if (s == text.end) break;
        if (*s >= 0x80) {
            int length = sequence_length(s, text.end);
            if (!length) return NULL;
            while (length--) *p++ = *s++;
        } else if (*s < 0x20 || *s == '"' || *s == '\\') {
            p = put_escape(p, *s++);
        } else {
            *p++ = *s++;
        }
    }
    *p++ = '"';
    return p;
}

static uint8_t *put_base64(uint8_t *p, Bytes data) {
    static const uint8_t alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const uint8_t *s = data.at;
    p = PUT(p, "{\"base64\":\"");
    for (; data.end - s >= 3; s += 3, p += 4) {
        uint32_t bits = (uint32_t)s[0] << 16 | (uint32_t)s[1] << 8 | s[2];
        uint8_t group[] = {alphabet[bits >> 18], alphabet[bits >> 12 & 63], alphabet[bits >> 6 & 63], alphabet[bits & 63]};
        memcpy(p, group, 4);
    }
    if (s < data.end) {
        bool two = data.end - s == 2;
        uint32_t bits = (uint32_t)s[0] << 16 | (two ? (uint32_t)s[1] << 8 : 0);
        *p++ = alphabet[bits >> 18];
        *p++ = alphabet[bits >> 12 & 63];
        *p++ = two ? alphabet[bits >> 6 & 63] : '=';
        *p++ = '=';
    }
    return PUT(p, "\"}");
}

static uint8_t *put_bytes(uint8_t *p, Bytes data) {
    if (!data.at) return PUT(p, "null");
    uint8_t *after = put_string(p, data);
    return after ? after : put_base64(p, data);
}

static uint8_t *put_record(uint8_t *p, Record *record) {
    p = put_integer(p, record->offset);
    p = PUT(p, ",\"timestamp_ms\":");
    p = record->timestamp == -1 ? PUT(p, "null") : put_integer(p, record->timestamp);
    p = put_bytes(PUT(p, ",\"key\":"), record->key);
    p = put_bytes(PUT(p, ",\"value\":"), record->value);
    p = PUT(p, ",\"headers\":[");
    Bytes key, value;
    for (int64_t i = 0; i < record->header_count && read_record_header(&record->headers, &key, &value); i++) {
        if (i) *p++ = ',';
        p = put_bytes(PUT(p, "{\"key\":"), key);
        p = put_bytes(PUT(p, ",\"value\":"), value);
        *p++ = '}';
    }
    return PUT(p, "]}\n");
}

bool write_jsonl(Output *out, Bytes prefix, const Batch *batch, Bytes payload, int64_t max_headers) {
    size_t before = out->size, prefix_size = (size_t)(prefix.end - prefix.at);
    uint8_t place[64], *place_end = put_integer(place, batch->position);
    size_t place_size = (size_t)(PUT(place_end, ",\"offset\":") - place);
    int32_t left = batch->count;
    for (Record record; left > 0 && read_record(&payload, batch, &max_headers, &record); left--) {
        /* The most that a record can need: six bytes for one (\u0000), and the field names. */
        if (!reserve(out, prefix_size + 256 + 6 * (size_t)record.size + 64 * (size_t)record.header_count)) break;
        uint8_t *p = out->data + out->size;
        memcpy(p, prefix.at, prefix_size);
        memcpy(p + prefix_size, place, 32);
        out->size = (size_t)(put_record(p + prefix_size + place_size, &record) - out->data);
    }
    if (left == 0 && payload.at == payload.end) return true;
    out->size = before;
    return false;
}
