/* Steps through healthy batches and their records; the layouts are those of formats/.
 *
 * Nothing here judges damage. At anything unusual the cursor stops, and walk.py decides. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "crc.h"

enum { CODEC = 0x07, LOG_APPEND_TIME = 0x08, TRANSACTIONAL = 0x10, CONTROL = 0x20 };
enum { FRAME_BYTES = 12, MAGIC_AT = 16, HEADER_BYTES = 61 };

static inline uint16_t be16(const uint8_t *p) { return (uint16_t)(p[0] << 8 | p[1]); }
static inline uint32_t be32(const uint8_t *p) {
    return (uint32_t)p[0] << 24 | (uint32_t)p[1] << 16 | (uint32_t)p[2] << 8 | p[3];
}
static inline int64_t be64(const uint8_t *p) { return (int64_t)((uint64_t)be32(p) << 32 | be32(p + 4)); }

typedef struct {
    const uint8_t *at, *end;
    int64_t position;    /* of `at` in the file */
    int64_t next_offset; /* the least offset that may come next */
    int64_t end_offset;  /* no offset of this file reaches it */
    int64_t max_batch_bytes;
} Cursor;

typedef struct {
    const uint8_t *start;
    int64_t position, size, base_offset, last_offset, base_timestamp, max_timestamp, producer_id;
    int32_t count;
    int magic, attributes;
} Batch;

/* Reads the header of a format 2 batch, all but its position, size and last offset. */
static inline void read_header(const uint8_t *p, Batch *batch) {
    batch->base_offset = be64(p);
    batch->attributes = be16(p + 21);
    batch->base_timestamp = be64(p + 27);
    batch->max_timestamp = be64(p + 35);
    batch->producer_id = be64(p + 43);
    batch->count = (int32_t)be32(p + 57);
}

/* True if the cursor is at a whole batch, in order, whose CRC holds. */
static inline bool peek_batch(const Cursor *cursor, Batch *batch) {
    const uint8_t *p = cursor->at;
    int64_t left = cursor->end - p, span = 0;
    if (left <= MAGIC_AT) return false;
    int64_t size = FRAME_BYTES + (int64_t)be32(p + 8);
    if (size > left || size > cursor->max_batch_bytes) return false;

    int magic = p[MAGIC_AT];
    if (magic == 2) {
        if (size < HEADER_BYTES || crc32c(0, p + 21, (size_t)size - 21) != be32(p + 17)) return false;
        read_header(p, batch);
        span = (int32_t)be32(p + 23);
        if (span < 0 || batch->count < 0) return false;
    } else {
        /* A compressed wrapper has to be unpacked before its records can be counted. */
        if (magic > 2 || size < (magic ? 34 : 26) || p[17] & CODEC) return false;
        if (crc32_ieee(0, p + MAGIC_AT, (size_t)size - MAGIC_AT) != be32(p + 12)) return false;
        *batch = (Batch){.base_offset = be64(p), .max_timestamp = magic ? be64(p + 18) : -1, .count = 1};
    }
    if (batch->base_offset < cursor->next_offset || batch->base_offset >= cursor->end_offset - span) return false;
    batch->last_offset = batch->base_offset + span;
    /* After a gap, only the next batch can show that this offset, which no CRC covers, is sound. */
    if (batch->base_offset > cursor->next_offset && (left - size < 8 || be64(p + size) <= batch->last_offset))
        return false;
    batch->start = p;
    batch->position = cursor->position;
    batch->size = size;
    batch->magic = magic;
    return true;
}

static inline void skip_batch(Cursor *cursor, const Batch *batch) {
    cursor->at += batch->size;
    cursor->position += batch->size;
    cursor->next_offset = batch->last_offset + 1;
}

typedef struct {
    const uint8_t *at, *end;
} Bytes; /* `at` is NULL for Kafka's null */

static inline bool read_varint(Bytes *in, int64_t *value) {
    uint64_t folded = 0;
    for (int shift = 0; shift < 64 && in->at < in->end; shift += 7) {
        uint8_t byte = *in->at++;
        if (shift == 63 && byte > 1) break;
        folded |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) {
            *value = (int64_t)((folded >> 1) ^ -(folded & 1));
            return true;
        }
    }
    return false;
}

static inline bool read_bytes(Bytes *in, Bytes *out) {
    int64_t size;
    if (!read_varint(in, &size) || size > in->end - in->at) return false;
    *out = size < 0 ? (Bytes){NULL, NULL} : (Bytes){in->at, in->at + size};
    if (size > 0) in->at += size;
    return true;
}

static inline bool read_record_header(Bytes *in, Bytes *key, Bytes *value) {
    return read_bytes(in, key) && key->at && read_bytes(in, value);
}

typedef struct {
    int64_t offset, timestamp, size, header_count;
    Bytes key, value, headers;
} Record;

/* Reads and checks one whole record, and charges its headers to `headers_left`. */
static inline bool read_record(Bytes *in, const Batch *batch, int64_t *headers_left, Record *record) {
    const uint8_t *start = in->at;
    Bytes body, key, value;
    int64_t time_delta, offset_delta;
    if (!read_bytes(in, &body) || body.at == body.end) return false;
    body.at++; /* the unused attributes */
    if (!read_varint(&body, &time_delta) || !read_varint(&body, &offset_delta) ||
        !read_bytes(&body, &record->key) || !read_bytes(&body, &record->value) ||
        !read_varint(&body, &record->header_count) || record->header_count < 0 ||
        record->header_count > *headers_left)
        return false;
    *headers_left -= record->header_count;
    record->headers = body;
    for (int64_t i = 0; i < record->header_count; i++)
        if (!read_record_header(&body, &key, &value)) return false;
    if (__builtin_add_overflow(batch->base_offset, offset_delta, &record->offset) ||
        __builtin_add_overflow(batch->base_timestamp, time_delta, &record->timestamp))
        return false;
    if (batch->attributes & LOG_APPEND_TIME) record->timestamp = batch->max_timestamp;
    record->size = in->at - start;
    return body.at == body.end;
}

static inline Bytes payload_of(const Batch *batch) {
    return (Bytes){batch->start + HEADER_BYTES, batch->start + batch->size};
}
