/* The two checksums of a Kafka log: CRC-32C in message format 2, CRC-32 before it. */
#pragma once
#include <stddef.h>
#include <stdint.h>

/* Builds the tables and picks the CRC-32C implementation, whose name it returns. */
const char *crc_init(void);

/* Both continue from `crc`, the checksum of the bytes before; 0 starts a new one. */
extern uint32_t (*crc32c)(uint32_t crc, const uint8_t *data, size_t size);
uint32_t crc32_ieee(uint32_t crc, const uint8_t *data, size_t size);
