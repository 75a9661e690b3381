#include "crc.h"

#include <stdbool.h>
#include <string.h>

#define CASTAGNOLI 0x82F63B78u
#define IEEE 0xEDB88320u

/* slices[k][b] is the register after byte b and then k zero bytes. */
typedef uint32_t Slices[8][256];
static Slices castagnoli, ieee;

static void fill_slices(Slices slices, uint32_t polynomial) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t state = byte;
        for (int bit = 0; bit < 8; bit++) state = (state >> 1) ^ (state & 1 ? polynomial : 0);
        slices[0][byte] = state;
    }
    for (int k = 1; k < 8; k++)
        for (int byte = 0; byte < 256; byte++)
            slices[k][byte] = (slices[k - 1][byte] >> 8) ^ slices[0][slices[k - 1][byte] & 0xFF];
}

static uint32_t by_table(Slices s, uint32_t crc, const uint8_t *p, size_t size) {
    uint32_t state = ~crc;
    for (; size >= 8; p += 8, size -= 8)
        state = s[7][p[0] ^ (state & 0xFF)] ^ s[6][p[1] ^ (state >> 8 & 0xFF)] ^
                s[5][p[2] ^ (state >> 16 & 0xFF)] ^ s[4][p[3] ^ (state >> 24)] ^ s[3][p[4]] ^ s[2][p[5]] ^
                s[1][p[6]] ^ s[0][p[7]];
    for (; size; p++, size--) state = (state >> 8) ^ s[0][(state ^ *p) & 0xFF];
    return ~state;
}

uint32_t crc32_ieee(uint32_t crc, const uint8_t *data, size_t size) { return by_table(ieee, crc, data, size); }

static uint32_t crc32c_by_table(uint32_t crc, const uint8_t *data, size_t size) {
    return by_table(castagnoli, crc, data, size);
}

uint32_t (*crc32c)(uint32_t, const uint8_t *, size_t) = crc32c_by_table;

#if defined(__x86_64__)
#include <nmmintrin.h>
#define HARDWARE "sse4.2"
#define WITH_CRC __attribute__((target("sse4.2")))
#define STEP8(state, word) _mm_crc32_u64(state, word)
#define STEP1(state, byte) _mm_crc32_u8((uint32_t)(state), byte)
static bool has_hardware(void) { return __builtin_cpu_supports("sse4.2"); }

#elif defined(__aarch64__) && defined(__AARCH64EL__) && (defined(__linux__) || defined(__APPLE__))
#define HARDWARE "arm64 crc"
#ifdef __clang__
#define WITH_CRC __attribute__((target("crc")))
#define STEP8(state, word) __builtin_arm_crc32cd((uint32_t)(state), word)
#define STEP1(state, byte) __builtin_arm_crc32cb((uint32_t)(state), byte)
#else
#define WITH_CRC __attribute__((target("+crc")))
#define STEP8(state, word) __builtin_aarch64_crc32cx((uint32_t)(state), word)
#define STEP1(state, byte) __builtin_aarch64_crc32cb((uint32_t)(state), byte)
#endif
#ifdef __APPLE__
static bool has_hardware(void) { return true; }
#else
#include <sys/auxv.h>
static bool has_hardware(void) { return getauxval(AT_HWCAP) & (1 << 7); /* HWCAP_CRC32 */ }
#endif
#endif

#ifdef HARDWARE
/* The instruction takes three cycles but can start on each, so three lanes run side by side.
 * Joining them means moving a register past LANE zero bytes, which is linear: four look-ups. */
#define LANE 256
static uint32_t past_lane[4][256];

static void fill_past_lane(void) {
    static const uint8_t zeros[LANE];
    for (int k = 0; k < 4; k++)
        for (uint32_t byte = 0; byte < 256; byte++)
            past_lane[k][byte] = ~crc32c_by_table(~(byte << 8 * k), zeros, LANE);
}

static inline uint32_t skip_lane(uint64_t state) {
    return past_lane[0][state & 0xFF] ^ past_lane[1][state >> 8 & 0xFF] ^ past_lane[2][state >> 16 & 0xFF] ^
           past_lane[3][state >> 24 & 0xFF];
}

static inline uint64_t word_at(const uint8_t *p) {
    uint64_t word;
    memcpy(&word, p, sizeof word);
    return word;
}

WITH_CRC static uint32_t crc32c_by_hardware(uint32_t crc, const uint8_t *p, size_t size) {
    uint64_t first = (uint32_t)~crc;
    for (; size >= 3 * LANE; p += 3 * LANE, size -= 3 * LANE) {
        uint64_t second = 0, third = 0;
        for (int i = 0; i < LANE; i += 8) {
            first = STEP8(first, word_at(p + i));
            second = STEP8(second, word_at(p + LANE + i));
            third = STEP8(third, word_at(p + 2 * LANE + i));
        }
        first = skip_lane(skip_lane(first) ^ second) ^ third;
    }
    for (; size >= 8; p += 8, size -= 8) first = STEP8(first, word_at(p));
    for (; size; p++, size--) first = STEP1(first, *p);
    return ~(uint32_t)first;
}
#endif

const char *crc_init(void) {
    fill_slices(castagnoli, CASTAGNOLI);
    fill_slices(ieee, IEEE);
#ifdef HARDWARE
    if (has_hardware()) {
        fill_past_lane();
        crc32c = crc32c_by_hardware;
        return HARDWARE;
    }
#endif
    return "table";
}
