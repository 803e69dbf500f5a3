/* What is known so far in a diagnosis, and the tables that add to it. */
#pragma once

#include "diagnose/diagnose.h"
#include "observation.h"
#include "report/summary.h"
#include "sweep/child_runs.h"

#define RS_BASELINE_S 10.0

/* What may lie behind a cause. Each has a row in suspects.c. */
enum rs_suspect {
	RS_FAST_CLOCK,
	RS_OTHER_SENDERS,
	RS_ECMP_COLLISION,
	RS_SLOW_HOP,
	RS_RANDOM_LOSS,
	RS_SMALL_WINDOW,
	RS_ONE_QP,
	RS_ONE_DIRECTION,
	RS_SUSPECTS
};

#define RS_SUSPECT(name) (1U << RS_##name)

extern const struct rs_suspect_info {
	const char *name, *meaning;
} rs_suspects[RS_SUSPECTS];

struct rs_diagnosis {
	const struct rs_diagnose_config *config;
	struct rs_run_driver driver;
	json_t *manifest;
	int64_t start_ns;
	double recorded_s, load_s; /* Of all runs so far, with and without their pauses. */
	double overhead_s;	   /* The most that a run took beyond its duration. */

	struct rs_observation baseline; /* The run at full rate that shows the trouble. */
	bool has_baseline;
	struct rs_byte_counters byte_counters;
	unsigned open, cleared;	   /* Sets of suspects. */
	enum rs_suspect confirmed; /* RS_SUSPECTS for none. */

	/* What the experiments measured. Each figure is NAN until then. */
	double climb_ppm, climb_error_ppm, foreign_gbps;
	bool refilled;	      /* The climb was seen to start again after each pause. */
	double refill_load_s; /* For the next cycles; 0 once there are to be no more. */
	double too_short_s, too_long_s;
	bool clock_beside_trickle, tried_half_rate;
	unsigned slow_labels;
	int64_t faster_value; /* The flow label, depth or number of QPs that raised the rate. */
};

struct rs_experiment {
	const char *name;
	unsigned separates; /* It runs while one of these suspects is open; 0 for always. */
	unsigned tries;	    /* At most. */
	const char *expected;
	/* Changes the flow and sets the duration. False if it has nothing to show at present. */
	bool (*prepare)(const struct rs_diagnosis *diagnosis, unsigned try,
			struct rs_session_config *session);
	/* Confirms or clears suspects, and says what was seen. It may take over @seen's report. */
	struct rs_line (*judge)(struct rs_diagnosis *diagnosis, struct rs_observation *seen);
};

enum { RS_MAX_EXPERIMENTS = 16 };

/* In the order in which they are tried. The first is the baseline, and the last row is empty. */
extern const struct rs_experiment rs_experiments[RS_MAX_EXPERIMENTS];

bool rs_prepare_refill(const struct rs_diagnosis *diagnosis, unsigned try,
		       struct rs_session_config *session);
struct rs_line rs_judge_refill(struct rs_diagnosis *diagnosis, struct rs_observation *seen);
bool rs_prepare_port_bytes(const struct rs_diagnosis *diagnosis, unsigned try,
			   struct rs_session_config *session);
struct rs_line rs_judge_port_bytes(struct rs_diagnosis *diagnosis, struct rs_observation *seen);
/* Draws what follows from the climb and the foreign bytes, as far as they are known. */
void rs_weigh_foreign_traffic(struct rs_diagnosis *diagnosis);
/* The climb less what a steady trickle of foreign traffic adds to it; NAN if there is no climb. */
double rs_clock_ppm(const struct rs_diagnosis *diagnosis);

/* Takes over @seen's report as the baseline, and opens the suspects that fit it. */
void rs_set_baseline(struct rs_diagnosis *diagnosis, struct rs_observation *seen);
/* The fabric shows no trouble, or none but that of a queue which fills slowly. */
bool rs_has_only_a_queue(const struct rs_diagnosis *diagnosis);
/* This ends the experiments. */
void rs_confirm(struct rs_diagnosis *diagnosis, enum rs_suspect suspect);
void rs_clear(struct rs_diagnosis *diagnosis, unsigned suspects);
enum rs_cause rs_diagnosed_cause(const struct rs_diagnosis *diagnosis);
/* A new object: the report's keys on the cause. */
json_t *rs_describe_cause(const struct rs_diagnosis *diagnosis);

/* Lists the cures that fit in the manifest, after trying those that it may and has time for. */
int rs_try_cures(struct rs_diagnosis *diagnosis, struct rs_error *err);

double rs_seconds_left(const struct rs_diagnosis *diagnosis);
/*
 * @seconds, scaled as -D or a small budget scales the baseline; in whole rows, and enough of them
 * to analyse. A run shorter than the baseline waits for no rare event, and is never made longer.
 */
int64_t rs_scaled_ns(const struct rs_diagnosis *diagnosis, double seconds);

static inline const struct rs_findings *rs_baseline_of(const struct rs_diagnosis *diagnosis)
{
	return &diagnosis->baseline.report.findings;
}

/* The most payload that the link carries; NAN if its rate is unknown. */
static inline double rs_link_payload_gbps(const struct rs_diagnosis *diagnosis)
{
	return rs_baseline_of(diagnosis)->ceiling.gbps[RS_CAP_LINK];
}
