#include "port_rate.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"

#define MAX_DETECTION_NS (RS_JUMPS_TO_CLASSIFY * RS_MAX_REFRESH_NS)
/* Byte counters that miss this many readings, and as many seconds, leave their rows empty. */
enum { SILENT_READINGS = 3 };
/* Reading periods are measured, so one this close to an interval counts as equal. */
#define SAME_PACE_SHARE 0.85

static void on_total(void *context, const struct rs_total *total)
{
	const struct rs_rate_direction *direction = context;

	rs_recorder_add_total(direction->recorder, direction->direction, total);
}

void rs_port_rate_init(struct rs_port_rate *rate, struct rs_recorder *recorder, bool real_sysfs)
{
	*rate = (struct rs_port_rate){ .real_sysfs = real_sysfs };
	for (enum rs_direction direction = 0; direction < RS_DIRECTIONS; direction++)
		rate->directions[direction] =
			(struct rs_rate_direction){ recorder,
						    direction,
						    { .emit = on_total,
						      .context = &rate->directions[direction] } };
}

bool rs_port_rate_is_live(const struct rs_port_rate *rate)
{
	return rate->directions[RS_SENT].cache.live || rate->directions[RS_RECEIVED].cache.live;
}

static void feed(struct rs_port_rate *rate, const struct rs_port_totals *totals, bool lost)
{
	/* The kernel does not cache counters/, so even bursts there are the job's own. */
	bool uncached = rate->real_sysfs && strcmp(rate->bytes.source, RS_SOURCE_PORT) == 0;

	for (enum rs_direction direction = 0; direction < RS_DIRECTIONS; direction++) {
		struct rs_counter_cache *cache = &rate->directions[direction].cache;

		cache->live = uncached || rs_port_rate_is_live(rate);
		rs_counter_cache_add(cache,
				     &(struct rs_total){ totals->time_ns, totals->bytes[direction],
							 totals->measured[direction] && !lost });
	}
	rate->fed_ns = totals->time_ns;
}

static int by_length(const void *left, const void *right)
{
	const int64_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

/* The median, since any one reading may be late. 0 if there is none. */
static int64_t pace_ns(const struct rs_port_rate *rate)
{
	size_t count = MIN(rate->spacing_count, RS_SPACINGS);
	int64_t sorted[RS_SPACINGS];

	memcpy(sorted, rate->spacings_ns, sizeof(sorted));
	qsort(sorted, count, sizeof(sorted[0]), by_length);
	return sorted[count ? (count - 1) / 2 : 0];
}

static int64_t max_silence_ns(const struct rs_port_rate *rate)
{
	return SILENT_READINGS * MAX(pace_ns(rate), RS_SECOND);
}

void rs_port_rate_add(struct rs_port_rate *rate, const struct rs_sample *sample)
{
	const struct rs_port_totals before = rate->bytes.latest, *latest = &rate->bytes.latest;
	int64_t spacing_ns = sample->time_ns - before.time_ns;

	/* Up to time 0 a better source may still come, so only the last such reading counts. */
	if (!rs_port_bytes_add(&rate->bytes, sample) || latest->time_ns <= rate->fed_ns)
		return;
	if (!rate->fed_ns)
		feed(rate, &before, false);
	if (rate->bytes.readings > 1)
		rate->spacings_ns[rate->spacing_count++ % RS_SPACINGS] = spacing_ns;
	feed(rate, latest, rate->silent || spacing_ns > max_silence_ns(rate));
	rate->silent = false;
}

void rs_port_rate_pass_time(struct rs_port_rate *rate, int64_t now_ns)
{
	struct rs_port_totals unknown = rate->bytes.latest;

	if (rate->bytes.readings && now_ns - unknown.time_ns <= max_silence_ns(rate))
		return;
	rate->silent = true;
	unknown.time_ns = now_ns;
	if (now_ns > rate->fed_ns)
		feed(rate, &unknown, true);
}

void rs_port_rate_finish(struct rs_port_rate *rate)
{
	for (enum rs_direction direction = 0; direction < RS_DIRECTIONS; direction++) {
		struct rs_rate_direction *last = &rate->directions[direction];

		rs_counter_cache_finish(&last->cache);
		/* With no total at all, the recorder would write a rate of 0. */
		if (!last->cache.has_emitted)
			on_total(last, &(struct rs_total){ 0 });
	}
}

int64_t rs_port_rate_refresh_ns(const struct rs_port_rate *rate)
{
	return MAX(rate->directions[RS_SENT].cache.period_ns,
		   rate->directions[RS_RECEIVED].cache.period_ns);
}

bool rs_port_rate_is_classified(const struct rs_port_rate *rate, int64_t now_ns)
{
	bool undecided =
		rate->directions[RS_SENT].cache.held || rate->directions[RS_RECEIVED].cache.held;

	if (rate->silent || rs_port_rate_refresh_ns(rate) || now_ns > MAX_DETECTION_NS)
		return true;
	return rate->spacing_count >= RS_SPACINGS && !undecided &&
	       (rs_port_rate_is_live(rate) || now_ns > RS_MAX_REFRESH_NS);
}

int64_t rs_port_rate_interval_ns(const struct rs_port_rate *rate, int64_t wanted_ns)
{
	static const int64_t round_tenths[] = { 10, 20, 25, 50 };
	double min_ns = SAME_PACE_SHARE * (double)MAX(pace_ns(rate), rs_port_rate_refresh_ns(rate));

	if ((double)wanted_ns >= min_ns)
		return wanted_ns;
	for (int64_t tenth_ns = RS_MS / 10;; tenth_ns *= 10)
		for (size_t i = 0; i < RS_COUNT_OF(round_tenths); i++)
			if ((double)(round_tenths[i] * tenth_ns) >= min_ns)
				return round_tenths[i] * tenth_ns;
}
