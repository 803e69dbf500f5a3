/* Quantities as people type and read them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { RS_CACHE_LINE_BYTES = 64 };

/* "100us", "1.5ms", "10" (seconds), "5min", "2h", "7d". */
bool rs_parse_duration(const char *text, int64_t *ns);
/* "65536", "64K", "8MiB". K, M and G are powers of 1024, as in perftest. */
bool rs_parse_size(const char *text, int64_t *bytes);
/* "391.9" (Gb/s), "10M", "10 Mb/s", "400Gbps". K, M and G are powers of 1000. */
bool rs_parse_rate(const char *text, int64_t *bits_per_s);
/* Decimal, or hexadecimal after "0x". */
bool rs_parse_integer(const char *text, int64_t *value);

/* Returned by value, so that one printf can hold several. */
struct rs_quantity {
	char text[48];
};

struct rs_quantity rs_format_seconds(double seconds); /* "1.86 s", "5 ms" */
struct rs_quantity rs_format_rate(double gbps);	      /* "392.1 Gb/s", "29.49 Mb/s" */
struct rs_quantity rs_format_bytes(double bytes);     /* "1.32 GB", in powers of 1000 */
struct rs_quantity rs_format_size(double bytes); /* "1500 B", "64 KiB": exact, as -s takes it */

static inline double rs_bytes_from_gbit(double gbit)
{
	return gbit * 1e9 / 8;
}
