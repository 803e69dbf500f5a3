/* Writes the statistics as the run folder's files. */
#pragma once

#include <stdio.h>

#include "latency/format.h"
#include "stats.h"

static inline double rs_latency_us(enum rs_op op, double trip_ns)
{
	return trip_ns / (rs_latency_is_halved(op) ? 2e3 : 1e3);
}

/* A new object, for figures.json. */
json_t *rs_latency_figures(const struct rs_latency_stats *stats, int64_t origin_utc_ns);

#define RS_LATENCY_HEADER                                                                          \
	"time_s,from,phase,since_s,pings,lost,min_us,typical_us,mean_us,p99_us,max_us,gap_us\n"
#define RS_COUNTER_EVENTS_HEADER "time_s,since_s,host,counter,rise\n"

void rs_write_latency_row(FILE *out, enum rs_op op, enum rs_host host,
			  const struct rs_slice *slice);
void rs_write_rise(void *out, const struct rs_rise *rise);
/* Whole files, for rs_replace_file(): from the figures, and from the statistics. */
void rs_write_outliers(FILE *out, const void *figures);
void rs_write_histograms(FILE *out, const void *stats);
