/* Who sends to whom. */
#include <stdlib.h>
#include <string.h>

#include "fleet/pairs_folder.h"
#include "ranks.h"

const char *rs_pattern_name(enum rs_pattern pattern)
{
	static const char *const names[RS_PATTERNS] = { "incast", "pairs", "ring", "watch",
							RS_ALL_PAIRS_NAME };

	return names[pattern];
}

static bool fits_pattern(enum rs_pattern pattern, size_t count)
{
	return count >= 2 && (pattern != RS_PAIRS || count % 2 == 0);
}

int rs_fleet_check_size(const struct rs_fleet_config *config, struct rs_error *err)
{
	size_t size = config->launch.size;

	if (config->pattern == RS_WATCH || config->session.host ||
	    fits_pattern(config->pattern, size))
		return 0;
	if (size == 1)
		return rs_refuse(
			err, "start more (mpirun -np N, srun -n N); `rocescope run` loads one link",
			"--pattern %s needs at least 2 ranks, and there is 1",
			rs_pattern_name(config->pattern));
	return rs_refuse(err, "start one more or one fewer, or use --pattern ring",
			 "--pattern pairs needs an even number of ranks, and there are %zu", size);
}

/* A rank, for sorting. */
struct entry {
	struct rs_rank *rank;
};

static int by_rail(const void *left, const void *right)
{
	const struct rs_rank *a = ((const struct entry *)left)->rank;
	const struct rs_rank *b = ((const struct entry *)right)->rank;

	if (a->local_rank != b->local_rank)
		return a->local_rank < b->local_rank ? -1 : 1;
	return a < b ? -1 : 1;
}

static int by_place(const void *left, const void *right)
{
	const struct rs_rank *a = ((const struct entry *)left)->rank;
	const struct rs_rank *b = ((const struct entry *)right)->rank;
	int order = strcmp(a->place, b->place);

	if (order)
		return order;
	return a < b ? -1 : 1;
}

static void add_flow(struct rs_rank *from, struct rs_rank *to)
{
	if (rs_rank_is_lost(from) || rs_rank_is_lost(to))
		return;
	from->records = true;
	from->target = to;
	to->senders++;
}

static void connect_group(enum rs_pattern pattern, const struct entry *entries, size_t count)
{
	for (size_t i = 0; i < count && count > 1; i++) {
		if (pattern == RS_RING)
			add_flow(entries[i].rank, entries[(i + 1) % count].rank);
		else if (pattern == RS_INCAST && i)
			add_flow(entries[i].rank, entries[0].rank);
		else if (pattern == RS_PAIRS && i % 2)
			add_flow(entries[i - 1].rank, entries[i].rank);
	}
}

static size_t rail_size(const struct entry *entries, size_t count)
{
	size_t size = 1;

	while (size < count && entries[size].rank->local_rank == entries[0].rank->local_rank)
		size++;
	return size;
}

/* Ranks of one local rank share a rail and no host, so the pattern is applied to each rail. */
static void connect_rails(const struct rs_rank_table *table, struct entry *entries, size_t count)
{
	enum rs_pattern pattern = table->config->pattern;
	bool all_fit = true, some_fit = false;

	qsort(entries, count, sizeof(*entries), by_rail);
	for (size_t at = 0, size; at < count; at += size) {
		bool fits;

		size = rail_size(entries + at, count - at);
		/* An incast has one host to go into. */
		fits = fits_pattern(pattern, size) &&
		       (pattern != RS_INCAST ||
			!strcmp(entries[at].rank->host, entries[0].rank->host));
		all_fit &= fits;
		some_fit |= fits;
	}
	/* A rank that never came must not send the others across rails. */
	if (!all_fit && !(some_fit && count < table->size)) {
		connect_group(pattern, entries, count);
		return;
	}
	for (size_t at = 0, size; at < count; at += size) {
		size = rail_size(entries + at, count - at);
		connect_group(pattern, entries + at, size);
	}
}

static void choose_watchers(struct entry *entries, size_t count)
{
	const char *watched = NULL;

	qsort(entries, count, sizeof(*entries), by_place);
	for (size_t i = 0; i < count; i++) {
		struct rs_rank *rank = entries[i].rank;

		rank->records =
			!rs_rank_is_lost(rank) && (!watched || strcmp(watched, rank->place) != 0);
		if (rank->records)
			watched = rank->place;
	}
}

int rs_rank_table_plan(struct rs_rank_table *table, struct rs_error *err)
{
	struct entry *entries = calloc(table->size, sizeof(*entries));
	size_t count = 0;

	if (!entries)
		return rs_out_of_memory(err);
	for (size_t i = 0; i < table->size; i++)
		if (table->ranks[i].joined)
			entries[count++].rank = &table->ranks[i];
	if (table->config->pattern == RS_WATCH)
		choose_watchers(entries, count);
	else if (!table->config->session.host)
		connect_rails(table, entries, count);
	else
		for (size_t i = 0; i < count; i++)
			entries[i].rank->records = !rs_rank_is_lost(entries[i].rank);
	free(entries);
	return 0;
}
