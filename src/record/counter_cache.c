#include "record/counter_cache.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Keep-alives come at an even pace too, but are smaller than this. */
enum { MIN_JUMP_BYTES = 16384 };

static void emit(struct rs_counter_cache *cache, struct rs_total total)
{
	if (cache->has_emitted && total.time_ns <= cache->emitted.time_ns)
		return;
	cache->has_emitted = true;
	cache->emitted = total;
	cache->emit(cache->context, &total);
}

static void emit_at(struct rs_counter_cache *cache, int64_t time_ns, uint64_t bytes)
{
	emit(cache, (struct rs_total){ time_ns, bytes, true });
}

static void emit_as_read(struct rs_counter_cache *cache, const struct rs_counter_jump *jump)
{
	emit_at(cache, jump->before.time_ns, jump->before.bytes);
	emit(cache, jump->after);
}

static int64_t middle_ns(const struct rs_counter_jump *jump)
{
	return jump->before.time_ns + (jump->after.time_ns - jump->before.time_ns) / 2;
}

/* Any longer since the last jump, and a refresh has passed with nothing to count. */
static int64_t overdue_ns(const struct rs_counter_cache *cache)
{
	return cache->period_ns + cache->period_ns / 2;
}

/*
 * The refresh lies between the two readings. Of those times we take the one nearest to a period
 * after the last: the readings' own would make the rate oscillate.
 */
static void emit_spread(struct rs_counter_cache *cache, const struct rs_counter_jump *jump)
{
	int64_t time_ns = middle_ns(jump), since_ns = time_ns - cache->seen_ns;

	cache->seen_ns = time_ns;
	if (since_ns < overdue_ns(cache)) {
		cache->periods_ns += since_ns;
		cache->period_ns = cache->periods_ns / ++cache->periods;
		time_ns = MAX(cache->emitted.time_ns + cache->period_ns, jump->before.time_ns);
		time_ns = MIN(time_ns, jump->after.time_ns);
	} else {
		emit_at(cache, time_ns - cache->period_ns, jump->before.bytes);
	}
	emit_at(cache, time_ns, jump->after.bytes);
}

static void release_oldest(struct rs_counter_cache *cache)
{
	emit_as_read(cache, &cache->jumps[0]);
	memmove(cache->jumps, cache->jumps + 1, --cache->held * sizeof(cache->jumps[0]));
}

static void release_all(struct rs_counter_cache *cache)
{
	while (cache->held)
		release_oldest(cache);
}

static void classify_held(struct rs_counter_cache *cache)
{
	const struct rs_counter_jump *jumps = cache->jumps;
	int64_t first_ns = middle_ns(&jumps[1]) - middle_ns(&jumps[0]);
	int64_t second_ns = middle_ns(&jumps[2]) - middle_ns(&jumps[1]);
	int64_t tolerance_ns = 0;

	for (size_t i = 0; i < RS_JUMPS_TO_CLASSIFY; i++)
		tolerance_ns += (jumps[i].after.time_ns - jumps[i].before.time_ns) / 2;
	if (llabs(first_ns - second_ns) > tolerance_ns) {
		release_oldest(cache);
		return;
	}
	cache->periods = 2;
	cache->periods_ns = first_ns + second_ns;
	cache->period_ns = cache->periods_ns / cache->periods;
	cache->seen_ns = middle_ns(&jumps[0]) - 2 * RS_MAX_REFRESH_NS;
	for (size_t i = 0; i < RS_JUMPS_TO_CLASSIFY; i++)
		emit_spread(cache, &jumps[i]);
	cache->held = 0;
}

static void add_change(struct rs_counter_cache *cache, const struct rs_counter_jump *jump)
{
	int64_t both_ns = cache->spacing_ns + jump->after.time_ns - jump->before.time_ns;

	/* Two changes in a row, unless we were held up for long enough to meet two refreshes. */
	if (cache->just_changed && (!cache->period_ns || both_ns < cache->period_ns * 3 / 4))
		cache->live = true;
	if (cache->period_ns && !cache->live) {
		emit_spread(cache, jump);
	} else if (cache->live || jump->after.bytes - jump->before.bytes < MIN_JUMP_BYTES) {
		release_all(cache);
		emit_as_read(cache, jump);
	} else {
		cache->jumps[cache->held++] = *jump;
		if (cache->held == RS_JUMPS_TO_CLASSIFY)
			classify_held(cache);
	}
}

/* Nothing moved, but a later jump may still be spread over the most recent time. */
static void add_standstill(struct rs_counter_cache *cache, const struct rs_total *reading)
{
	int64_t reach_ns = cache->period_ns ? overdue_ns(cache) : RS_MAX_REFRESH_NS;

	if (cache->live ||
	    (cache->held &&
	     reading->time_ns - cache->jumps[cache->held - 1].after.time_ns > reach_ns))
		release_all(cache);
	if (!cache->held)
		emit_at(cache, reading->time_ns - (cache->live ? 0 : reach_ns), reading->bytes);
}

void rs_counter_cache_finish(struct rs_counter_cache *cache)
{
	const struct rs_total *last = &cache->previous;

	release_all(cache);
	/* What a slow counter has counted since its last refresh is unknown. */
	if (cache->started &&
	    (!cache->period_ns || last->time_ns - cache->seen_ns >= overdue_ns(cache)))
		emit_at(cache, last->time_ns, last->bytes);
}

void rs_counter_cache_add(struct rs_counter_cache *cache, const struct rs_total *reading)
{
	bool changed = cache->started && reading->bytes != cache->previous.bytes;

	if (!cache->started) {
		if (cache->live)
			emit(cache, *reading);
	} else if (!reading->measured) {
		rs_counter_cache_finish(cache);
		emit(cache, *reading);
	} else if (changed) {
		add_change(cache, &(struct rs_counter_jump){ cache->previous, *reading });
	} else {
		add_standstill(cache, reading);
	}
	if (cache->live)
		cache->period_ns = 0;
	cache->started = true;
	cache->just_changed = changed;
	cache->spacing_ns = reading->time_ns - cache->previous.time_ns;
	cache->previous = *reading;
}
