#include "lines.h"

enum { NO_TIMESTAMP = -1, DELETE_HORIZON = 0x40 };

static uint8_t *put_json_bytes(uint8_t *p, Bytes data) {
    if (!data.at) return PUT(p, "null");
    uint8_t *end = put_json_text(PUT(p, "\""), data);
    return end ? PUT(end, "\"") : PUT(put_base64(PUT(p, "{\"base64\":\""), data), "\"}");
}

uint8_t *put_json_record(uint8_t *p, const Record *record) {
    p = PUT(put_integer(p, record->offset), ",\"timestamp_ms\":");
    p = record->timestamp == NO_TIMESTAMP ? PUT(p, "null") : put_integer(p, record->timestamp);
    p = put_json_bytes(PUT(p, ",\"key\":"), record->key);
    p = put_json_bytes(PUT(p, ",\"value\":"), record->value);
    p = PUT(p, ",\"headers\":[");
    Bytes headers = record->headers, key, value;
    for (int i = 0; read_record_header(&headers, &key, &value); i++) {
        if (i) *p++ = ',';
        p = put_json_bytes(PUT(p, "{\"key\":"), key);
        p = put_json_bytes(PUT(p, ",\"value\":"), value);
        *p++ = '}';
    }
    return PUT(p, "]}\n");
}

/* The size of the white space character in UTF-8 at `s`, or 0. */
static size_t size_of_space(const uint8_t *s, const uint8_t *end) {
    if (*s == ' ' || (*s >= '\t' && *s <= '\r')) return 1;
    if (*s == 0xC2 && end - s >= 2) return s[1] == 0x85 || s[1] == 0xA0 ? 2 : 0;
    if (*s >> 4 != 0xE || end - s < 3) return 0;
    int code = (*s & 0xF) << 12 | (s[1] & 0x3F) << 6 | (s[2] & 0x3F);
    bool is_space = code == 0x1680 || (code >= 0x2000 && code <= 0x200B) || code == 0x2028 || code == 0x2029 ||
                    code == 0x202F || code == 0x205F || code == 0x3000 || code == 0xFEFF;
    return is_space ? 3 : 0;
}

static bool could_be_formula(Bytes text) {
    if (!size_of(text)) return false;
    if (memchr("\t\n'", *text.at, 3)) return true;
    const uint8_t *s = text.at;
    for (size_t size; s < text.end && (size = size_of_space(s, text.end));) s += size;
    if (s == text.end || !memchr("-=+@", *s, 4)) return false;
    const uint8_t *end = text.end - (text.end[-1] == '\n');
    if (*text.at != '-' || ++s >= end) return true;
    while (s < end && *s >= '0' && *s <= '9') s++;
    return s < end; /* a negative number is harmless */
}

/* Two cells: the bytes, and their encoding. */
static uint8_t *put_csv_bytes(uint8_t *p, Bytes data) {
    if (!data.at) return PUT(p, ",null");
    uint8_t *end = could_be_formula(data) ? NULL : put_csv_text(PUT(p, "\""), data);
    if (end) return PUT(end, "\",utf-8");
    bool would_begin_with_plus = *data.at >> 2 == 62;
    return would_begin_with_plus ? PUT(put_hex(p, data), ",hex") : PUT(put_base64(p, data), ",base64");
}

static uint8_t *put_json_bytes_in_csv(uint8_t *p, Bytes data) {
    if (!data.at) return PUT(p, "null");
    uint8_t *end = put_json_text_in_csv(PUT(p, "\"\""), data);
    return end ? PUT(end, "\"\"") : PUT(put_base64(PUT(p, "{\"\"base64\"\": \"\""), data), "\"\"}");
}

uint8_t *put_csv_record(uint8_t *p, const Record *record) {
    p = PUT(put_integer(p, record->offset), ",");
    if (record->timestamp != NO_TIMESTAMP) p = put_integer(p, record->timestamp);
    p = put_csv_bytes(PUT(p, ","), record->key);
    p = put_csv_bytes(PUT(p, ","), record->value);
    if (!record->header_count) return PUT(p, ",[],,\n");
    Bytes headers = record->headers, key, value;
    for (int i = 0; read_record_header(&headers, &key, &value); i++) {
        p = i ? PUT(p, ", ") : PUT(p, ",\"[");
        p = put_json_bytes_in_csv(PUT(p, "{\"\"key\"\": "), key);
        p = put_json_bytes_in_csv(PUT(p, ", \"\"value\"\": "), value);
        *p++ = '}';
    }
    return PUT(p, "]\",,\n");
}

static int64_t sequence_at(const Batch *batch, int64_t offset) {
    int32_t base = (int32_t)be32(batch->start + 53);
    return base < 0 ? -1 : (int64_t)(((uint64_t)base + (uint64_t)offset - (uint64_t)batch->base_offset) & INT32_MAX);
}

static uint8_t *put_timestamp(uint8_t *p, const Batch *batch, int64_t timestamp) {
    p = batch->attributes & LOG_APPEND_TIME ? PUT(p, " LogAppendTime: ") : PUT(p, " CreateTime: ");
    return put_integer(p, timestamp);
}

static uint8_t *put_word(uint8_t *p, const char *word) {
    while (*word) *p++ = (uint8_t)*word++;
    return p;
}

uint8_t *put_kafka_batch(uint8_t *p, const Batch *batch) {
    static const char *const codecs[] = {"none", "gzip", "snappy", "lz4", "zstd", "unknown (5)", "unknown (6)", "unknown (7)"};
    p = put_integer(PUT(p, "baseOffset: "), batch->base_offset);
    p = put_integer(PUT(p, " lastOffset: "), batch->last_offset);
    p = put_integer(PUT(p, " count: "), batch->count);
    p = put_integer(PUT(p, " baseSequence: "), (int32_t)be32(batch->start + 53));
    p = put_integer(PUT(p, " lastSequence: "), sequence_at(batch, batch->last_offset));
    p = put_integer(PUT(p, " producerId: "), batch->producer_id);
    p = put_integer(PUT(p, " producerEpoch: "), (int16_t)be16(batch->start + 51));
    p = put_integer(PUT(p, " partitionLeaderEpoch: "), (int32_t)be32(batch->start + 12));
    p = put_word(PUT(p, " isTransactional: "), batch->attributes & TRANSACTIONAL ? "true" : "false");
    p = put_word(PUT(p, " isControl: "), batch->attributes & CONTROL ? "true" : "false");
    p = PUT(p, " deleteHorizonMs: OptionalLong");
    p = batch->attributes & DELETE_HORIZON ? PUT(put_integer(PUT(p, "["), batch->base_timestamp), "]") : PUT(p, ".empty");
    p = put_integer(PUT(p, " position: "), batch->position);
    p = put_timestamp(p, batch, batch->max_timestamp);
    p = put_integer(PUT(p, " size: "), batch->size);
    p = put_word(PUT(p, " magic: 2 compresscodec: "), codecs[batch->attributes & CODEC]);
    p = put_integer(PUT(p, " crc: "), be32(batch->start + 17));
    return PUT(p, " isvalid: true\n");
}

static int64_t nullable_size(Bytes data) { return data.at ? data.end - data.at : -1; }

static uint8_t *put_kafka_metadata(uint8_t *p, const Batch *batch, const Record *record) {
    p = put_integer(PUT(p, " offset: "), record->offset);
    p = put_timestamp(p, batch, record->timestamp);
    p = put_integer(PUT(p, " keySize: "), nullable_size(record->key));
    p = put_integer(PUT(p, " valueSize: "), nullable_size(record->value));
    p = put_integer(PUT(p, " sequence: "), sequence_at(batch, record->offset));
    p = PUT(p, " headerKeys: [");
    Bytes headers = record->headers, key, value;
    for (int i = 0; read_record_header(&headers, &key, &value); i++) p = put_java_text(i ? PUT(p, ",") : p, key);
    return PUT(p, "]");
}

uint8_t *put_kafka_record(uint8_t *p, const Batch *batch, const Record *record, bool with_metadata, bool with_data) {
    bool with_key = with_data && record->key.at, with_value = with_data && record->value.at;
    if (with_metadata || with_key || with_value) *p++ = '|';
    if (with_metadata) p = put_kafka_metadata(p, batch, record);
    if (with_key) p = put_java_text(PUT(p, " key: "), record->key);
    if (with_value) p = put_java_text(PUT(p, " payload: "), record->value);
    return PUT(p, "\n");
}
