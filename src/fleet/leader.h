/* Rank 0's state, shared by leader.c (the phases) and leader_messages.c (the ranks' messages). */
#pragma once

#include <sys/types.h>

#include "listener.h"
#include "ranks.h"

enum rs_phase { RS_JOINING, RS_PREPARING, RS_RUNNING, RS_OVER };

struct rs_leader {
	const struct rs_fleet_config *config;
	struct rs_rank_listener listener;
	struct rs_rank_table table;
	pid_t own_worker;
	struct rs_rounds *rounds; /* Of all-pairs, once it has begun; else NULL. */

	enum rs_phase phase;
	int64_t deadline_ns; /* Of the phase. */
	int64_t stop_ns;     /* When the ranks were told to stop; 0 if they were not. */
	int64_t saved_ns;
	bool changed;		 /* A rank's state differs from run.json. */
	struct rs_error failure; /* Rank 0's own, such as a full disk. */
	size_t dismissed;	 /* Ranks that were told of it when they came to join. */

	FILE *log;
	json_t *shown_notices; /* The notices that have been shown, as keys. */
	size_t losses;
};

struct rs_rank_listener_ops rs_leader_callbacks(struct rs_leader *leader);

/* Whether @rank, which is not lost, has shown since @time_ns that it is alive. */
bool rs_was_heard_after(const struct rs_rank *rank, int64_t time_ns);

/* The first reason stays. */
void rs_leader_lose(struct rs_leader *leader, struct rs_rank *rank, enum rs_rank_state state,
		    int64_t time_ns, const struct rs_error *why);
