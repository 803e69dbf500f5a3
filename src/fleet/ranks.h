/* What rank 0 knows of every rank. */
#pragma once

#include <netinet/in.h>

#include "fleet/fleet.h"
#include "sources/port_list.h"

enum rs_rank_state {
	RS_RANK_AWAITED,
	RS_RANK_JOINED,
	RS_RANK_READY,
	RS_RANK_DONE,
	/* From here on it is lost. */
	RS_RANK_ABSENT,
	RS_RANK_FAILED,
	RS_RANK_DIED,
	RS_RANK_HUNG,
	RS_RANK_STOPPED,
};

enum { RS_DRIFT_POINTS = 16 };

/* A rank's time_s, plus its lateness and its drift at that time, is rank 0's. */
struct rs_rank_clock {
	int64_t late_ns, error_ns;
	int64_t step_ns; /* A drift that changes by less adds no point. */
	size_t count;
	struct rs_drift {
		int64_t time_ns, drift_ns;
	} points[RS_DRIFT_POINTS];
};

struct rs_rank {
	enum rs_rank_state state;
	struct rs_connection *connection; /* Its connection, or NULL. */
	bool joined;
	bool beside_leader; /* On rank 0's host, so other hosts may not reach its address. */
	size_t local_rank;
	char host[RS_HOST_NAME_SIZE];
	char place[1024]; /* Ranks that would watch the same ports have the same. */
	struct in6_addr address;
	int64_t tcp_port; /* Of its receiver. */

	bool records;
	struct rs_rank *target; /* NULL for a watch, and for a flow to a `serve`. */
	size_t senders;
	json_t *folders;
	struct rs_rank_clock clock;

	/* Of all-pairs. */
	struct rs_listed_port port; /* Its number is 0 if the rank has none that it can use. */
	size_t row, rail;	    /* In the grid of hosts by rails. */
	json_t *description;	    /* Its "port" message. */
	json_t *counters;	    /* Their rise over its flows. */

	int64_t lost_ns; /* By rs_now_ns(). */
	struct rs_error why;
};

struct rs_rank_table {
	const struct rs_fleet_config *config;
	struct rs_rank *ranks;
	size_t size;
	int64_t origin_ns; /* By rs_now_ns(); 0 before the start. */
	int64_t utc_ahead_ns;
	const char *status;
	json_t *settings; /* For run.json, or NULL. */
};

#define rs_for_each_joined(rank, table)                                                            \
	for ((rank) = (table)->ranks; (rank) < (table)->ranks + (table)->size; (rank)++)           \
		if ((rank)->joined)

static inline bool rs_rank_is_lost(const struct rs_rank *rank)
{
	return rank->state >= RS_RANK_ABSENT;
}

static inline size_t rs_rank_number(const struct rs_rank_table *rank_table,
				    const struct rs_rank *rank)
{
	return (size_t)(rank - rank_table->ranks);
}

/* Where its receiver listens. On rank 0's host that has no address: it is where rank 0 was found.
 */
json_t *rs_rank_address_to_json(const struct rs_rank *rank);

/* Assigns a role to each rank that has joined. A flow with a lost end is left out. */
int rs_rank_table_plan(struct rs_rank_table *rank_table, struct rs_error *err);

void rs_rank_clock_add(struct rs_rank_clock *clock, struct rs_drift point);

/* "rank 3 on node7 died at 4.21 s (2026-01-31T23:59:59Z): the connection was closed" */
struct rs_path rs_rank_table_loss(const struct rs_rank_table *rank_table,
				  const struct rs_rank *rank);

/* Writes the parent's run.json. */
int rs_rank_table_save(const struct rs_rank_table *rank_table, struct rs_error *err);
