/* Many ranks, one recording. docs/fleet.md describes the folder, docs/protocol.md the messages. */
#pragma once

#include "fleet/launcher_env.h"
#include "run/session.h"

enum rs_pattern { RS_INCAST, RS_PAIRS, RS_RING, RS_WATCH, RS_ALL_PAIRS, RS_PATTERNS };

const char *rs_pattern_name(enum rs_pattern pattern);

struct rs_fleet_config {
	struct rs_launch launch;
	enum rs_pattern pattern;
	/*
	 * Each flow's. A host is the `serve` that an incast loads. Without one, the TCP port is
	 * that of each host's first receiver, or 0 for any. The device may be a list, or "all".
	 * Only rank 0 needs a folder.
	 */
	struct rs_session_config session;
	int64_t wait_ns;    /* For ranks to join, to get ready and to finish; and for rank 0. */
	int64_t silence_ns; /* A rank that sends nothing for this long has hung. */
	struct rs_notifier notifier;

	/* Of all-pairs, where the session's duration is a round's. 0 if not given. */
	int64_t rounds, expect_link_bps;
	bool cross_rail;
};

/* Refuses a number of ranks that the pattern cannot use. */
int rs_fleet_check_size(const struct rs_fleet_config *config, struct rs_error *err);

/*
 * The work of every rank but 0. What goes wrong after it has joined is for rank 0 to report, so
 * that no launcher ends the job over it. SIGTERM must set the session's stop flag.
 */
int rs_fleet_follow(const struct rs_fleet_config *config, struct rs_error *err);

struct rs_leader;

/* Rank 0 listens, and forks the process that does its own flow. On failure: NULL. */
struct rs_leader *rs_leader_open(const struct rs_fleet_config *config, struct rs_error *err);
/* Fails if a rank was lost. @recorded says whether there is a folder to report on all the same. */
int rs_leader_run(struct rs_leader *leader, bool *recorded, struct rs_error *err);
/* Call it after the report: mpirun cuts short its wait for the rest once any rank has gone. */
void rs_leader_close(struct rs_leader *leader);
