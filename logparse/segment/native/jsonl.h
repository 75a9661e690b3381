/* Records as JSON Lines, byte for byte what render/records.py writes. */
#pragma once
#include "batch.h"

typedef struct {
    uint8_t *data;
    size_t size, capacity;
    bool borrowed; /* a fixed buffer; otherwise it grows, and the caller frees it */
} Output;

/* Appends a line for each record, each starting with `prefix`. False, with nothing appended,
 * if the records are malformed, have too many headers, or there is no room. */
bool write_jsonl(Output *out, Bytes prefix, const Batch *batch, Bytes payload, int64_t max_headers);
