/* The monotonic clock that times a run, and the wall clock that only labels it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define RS_US INT64_C(1000)
#define RS_MS INT64_C(1000000)
#define RS_SECOND INT64_C(1000000000)

static inline int64_t rs_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * RS_SECOND + now.tv_nsec;
}

static inline double rs_seconds(int64_t ns)
{
	return (double)ns / 1e9;
}

static inline struct timespec rs_timespec(int64_t ns)
{
	return (struct timespec){ .tv_sec = ns / RS_SECOND, .tv_nsec = ns % RS_SECOND };
}

/* A signal cuts the sleep short. */
void rs_sleep_ns(int64_t ns);

/* Nanoseconds since 1970. */
int64_t rs_utc_now_ns(void);

/* What the wall clock, as it is set now, shows at @time_ns by rs_now_ns(). */
int64_t rs_utc_at_ns(int64_t time_ns);

struct rs_utc_text {
	char text[48]; /* "2026-01-31T23:59:59.123456Z" */
};

struct rs_utc_text rs_format_utc(int64_t utc_ns);
/* Accepts what rs_format_utc() writes. */
bool rs_parse_utc(const char *text, int64_t *utc_ns);
