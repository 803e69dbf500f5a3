#include "record/counter_cache.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Keep-alives come at an even pace too, but are smaller than this. */
enum { MIN_LUMP_BYTES = 16384 };

static void emit(struct rs_counter_cache *refresh, struct rs_total total)
{
	if (refresh->has_emitted && total.time_ns <= refresh->emitted.time_ns)
		return;
	refresh->has_emitted = true;
	refresh->emitted = total;
	refresh->emit(refresh->context, &total);
}

static void emit_at(struct rs_counter_cache *refresh, int64_t time_ns, uint64_t bytes)
{
	emit(refresh, (struct rs_total){ time_ns, bytes, true });
}

static void emit_as_read(struct rs_counter_cache *refresh, const struct rs_lump *lump)
{
	emit_at(refresh, lump->before.time_ns, lump->before.bytes);
	emit(refresh, lump->after);
}

static int64_t middle_ns(const struct rs_lump *lump)
{
	return lump->before.time_ns + (lump->after.time_ns - lump->before.time_ns) / 2;
}

/* Any longer since the last lump, and a refresh has passed with nothing to count. */
static int64_t overdue_ns(const struct rs_counter_cache *refresh)
{
	return refresh->period_ns + refresh->period_ns / 2;
}

/*
 * The refresh lies between the two readings. Of those times we take the one nearest to a period
 * after the last: the readings' own would make the rate beat.
 */
static void emit_spread(struct rs_counter_cache *refresh, const struct rs_lump *lump)
{
	int64_t time_ns = middle_ns(lump), since_ns = time_ns - refresh->seen_ns;

	refresh->seen_ns = time_ns;
	if (since_ns < overdue_ns(refresh)) {
		refresh->periods_ns += since_ns;
		refresh->period_ns = refresh->periods_ns / ++refresh->periods;
		time_ns = MAX(refresh->emitted.time_ns + refresh->period_ns, lump->before.time_ns);
		time_ns = MIN(time_ns, lump->after.time_ns);
	} else {
		emit_at(refresh, time_ns - refresh->period_ns, lump->before.bytes);
	}
	emit_at(refresh, time_ns, lump->after.bytes);
}

static void release_oldest(struct rs_counter_cache *refresh)
{
	emit_as_read(refresh, &refresh->lumps[0]);
	memmove(refresh->lumps, refresh->lumps + 1, --refresh->held * sizeof(refresh->lumps[0]));
}

static void release_all(struct rs_counter_cache *refresh)
{
	while (refresh->held)
		release_oldest(refresh);
}

static void judge_held(struct rs_counter_cache *refresh)
{
	const struct rs_lump *lumps = refresh->lumps;
	int64_t first_ns = middle_ns(&lumps[1]) - middle_ns(&lumps[0]);
	int64_t second_ns = middle_ns(&lumps[2]) - middle_ns(&lumps[1]);
	int64_t doubt_ns = 0;

	for (size_t i = 0; i < RS_LUMPS_TO_JUDGE; i++)
		doubt_ns += (lumps[i].after.time_ns - lumps[i].before.time_ns) / 2;
	if (llabs(first_ns - second_ns) > doubt_ns) {
		release_oldest(refresh);
		return;
	}
	refresh->periods = 2;
	refresh->periods_ns = first_ns + second_ns;
	refresh->period_ns = refresh->periods_ns / refresh->periods;
	refresh->seen_ns = middle_ns(&lumps[0]) - 2 * RS_MAX_REFRESH_NS;
	for (size_t i = 0; i < RS_LUMPS_TO_JUDGE; i++)
		emit_spread(refresh, &lumps[i]);
	refresh->held = 0;
}

static void add_change(struct rs_counter_cache *refresh, const struct rs_lump *lump)
{
	int64_t both_ns = refresh->spacing_ns + lump->after.time_ns - lump->before.time_ns;

	/* Two changes in a row, unless we were held up for long enough to meet two refreshes. */
	if (refresh->just_changed && (!refresh->period_ns || both_ns < refresh->period_ns * 3 / 4))
		refresh->live = true;
	if (refresh->period_ns && !refresh->live) {
		emit_spread(refresh, lump);
	} else if (refresh->live || lump->after.bytes - lump->before.bytes < MIN_LUMP_BYTES) {
		release_all(refresh);
		emit_as_read(refresh, lump);
	} else {
		refresh->lumps[refresh->held++] = *lump;
		if (refresh->held == RS_LUMPS_TO_JUDGE)
			judge_held(refresh);
	}
}

/* Nothing moved, but a lump still to come may reach back over the latest of that time. */
static void add_standstill(struct rs_counter_cache *refresh, const struct rs_total *reading)
{
	int64_t reach_ns = refresh->period_ns ? overdue_ns(refresh) : RS_MAX_REFRESH_NS;

	if (refresh->live ||
	    (refresh->held &&
	     reading->time_ns - refresh->lumps[refresh->held - 1].after.time_ns > reach_ns))
		release_all(refresh);
	if (!refresh->held)
		emit_at(refresh, reading->time_ns - (refresh->live ? 0 : reach_ns), reading->bytes);
}

void rs_counter_cache_finish(struct rs_counter_cache *refresh)
{
	const struct rs_total *last = &refresh->previous;

	release_all(refresh);
	/* What a slow counter has counted since its last refresh is unknown. */
	if (refresh->started &&
	    (!refresh->period_ns || last->time_ns - refresh->seen_ns >= overdue_ns(refresh)))
		emit_at(refresh, last->time_ns, last->bytes);
}

void rs_counter_cache_add(struct rs_counter_cache *refresh, const struct rs_total *reading)
{
	bool changed = refresh->started && reading->bytes != refresh->previous.bytes;

	if (!refresh->started) {
		if (refresh->live)
			emit(refresh, *reading);
	} else if (!reading->measured) {
		rs_counter_cache_finish(refresh);
		emit(refresh, *reading);
	} else if (changed) {
		add_change(refresh, &(struct rs_lump){ refresh->previous, *reading });
	} else {
		add_standstill(refresh, reading);
	}
	if (refresh->live)
		refresh->period_ns = 0;
	refresh->started = true;
	refresh->just_changed = changed;
	refresh->spacing_ns = reading->time_ns - refresh->previous.time_ns;
	refresh->previous = *reading;
}
