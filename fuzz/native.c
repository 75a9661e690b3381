/* libFuzzer harness for the native reader, without Python. The input is a log file. */
#include <stdlib.h>
#include <string.h>

#include "jsonl.h"
#include "scan.h"

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

static uint32_t (*crc32c_by_table)(uint32_t, const uint8_t *, size_t);

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    crc32c_by_table = crc32c;
    crc_init();
    return 0;
}

static void put_be32(uint8_t *p, uint32_t value) {
    for (int i = 0; i < 4; i++) p[i] = (uint8_t)(value >> (24 - 8 * i));
}

/* A mutation would hardly ever get past the CRC, so each entry that frames is given a good one. */
static void reseal(uint8_t *p, const uint8_t *end) {
    for (int64_t size; end - p > 21 && (size = FRAME_BYTES + (int64_t)be32(p + 8)) > 21 && size <= end - p; p += size)
        if (p[MAGIC_AT] == 2) put_be32(p + 17, crc32c(0, p + 21, (size_t)size - 21));
        else put_be32(p + 12, crc32_ieee(0, p + MAGIC_AT, (size_t)size - MAGIC_AT));
}

static Cursor cursor_over(Bytes log) {
    return (Cursor){.at = log.at, .end = log.end, .end_offset = INT64_MAX, .max_batch_bytes = 1 << 20};
}

static void check_scan(Bytes log, Bytes offset_index, Bytes time_index) {
    Cursor cursor = cursor_over(log);
    Totals totals = {.max_timestamp = -1, .offset_index = offset_index, .time_index = time_index};
    REQUIRE(scan_batches(&cursor, &totals));
    REQUIRE(cursor.at <= log.end && cursor.position == cursor.at - log.at);
}

/* Into a buffer that grows, then into fixed ones, whose ends AddressSanitizer watches. */
static void check_jsonl(const Batch *batch) {
    static const uint8_t text[] = "{\"position\":";
    Bytes prefix = {text, text + sizeof text - 1};
    Output grown = {0};
    bool written = write_jsonl(&grown, prefix, batch, payload_of(batch), 1000);
    size_t lines = 0;
    for (size_t i = 0; i < grown.size; i++) lines += grown.data[i] == '\n';
    REQUIRE(lines == (written ? (size_t)batch->count : 0));
    for (size_t capacity = grown.size + 1; capacity < 8 * grown.size + 1024; capacity += capacity / 2 + 64) {
        Output fixed = {.data = malloc(capacity), .capacity = capacity, .borrowed = true};
        bool fits = write_jsonl(&fixed, prefix, batch, payload_of(batch), 1000);
        REQUIRE(fixed.size == (fits ? grown.size : 0));
        REQUIRE(!fixed.size || memcmp(fixed.data, grown.data, fixed.size) == 0);
        free(fixed.data);
        if (fits || !written) break;
    }
    free(grown.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    REQUIRE(crc32c(0, data, size) == crc32c_by_table(0, data, size));
    Bytes raw = {data, data + size}, none = {raw.end, raw.end};
    check_scan(raw, none, none);

    uint8_t *copy = memcpy(malloc(size), data, size);
    reseal(copy, copy + size);
    Bytes log = {copy, copy + size};
    Cursor cursor = cursor_over(log);
    for (Batch batch; peek_batch(&cursor, &batch); skip_batch(&cursor, &batch))
        if (batch.magic == 2) check_jsonl(&batch);

    Bytes rest = {cursor.at, log.end}; /* what follows the batches serves as an index */
    check_scan(log, none, none);
    check_scan(log, rest, none);
    check_scan(log, none, rest);
    free(copy);
    return 0;
}
