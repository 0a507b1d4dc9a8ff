/* A capture: the header, the loop's key, a record and its elements for each input, and the CRC-32 of all that
 * as one more number. Every number takes 64 bits, little-endian, and nothing is padded. */
#include <stddef.h>
#include <stdint.h>

#define CAPTURE_MAGIC "wattlens capture"
#define CAPTURE_FORMAT 1

typedef struct {
    char magic[16];
    int64_t format;
    int64_t signature; /* Of the inputs' names and types. */
    int64_t entry;     /* From 1. */
    int64_t key_bytes;
    int64_t input_count;
} capture_header;

typedef struct {
    int64_t element_bytes;
    int64_t first, count;  /* The elements that follow. */
    int64_t gap;           /* For the end of a pair of pointers, how many elements it lies after their start. */
    int64_t is_null;
    int64_t missing_bytes; /* They lay outside the program's memory, and are stored as zeros. */
} capture_record;

static inline uint32_t capture_checksum(uint32_t sum, const void *data, size_t bytes)
{
    static uint32_t table[256];
    for (uint32_t byte = table[255] ? 256 : 0; byte < 256; byte++) {
        uint32_t value = byte;
        for (int bit = 0; bit < 8; bit++)
            value = value >> 1 ^ (value & 1 ? 0xedb88320u : 0);
        table[byte] = value;
    }
    sum = ~sum;
    for (size_t at = 0; at < bytes; at++)
        sum = sum >> 8 ^ table[(sum ^ ((const unsigned char *)data)[at]) & 255];
    return ~sum;
}
