/* The fabric's counts as an mlx5 NIC shows them, so that the vendor name table is used too. */
#pragma once

#include "base/random.h"
#include "fabric.h"
#include "record/recorder.h"

enum { RS_SIM_SOURCES = 4, RS_SIM_READINGS = 8 };

/* Something that recurs with a fixed period. */
struct rs_recurrence {
	int64_t every_ns, due_ns; /* 0 and INT64_MAX for never. */
};

struct rs_simulated_counters {
	double frame_share; /* Of the wire's bytes; counters leave out preamble and gap. */
	enum rs_host sender;
	int64_t due_ns; /* When a source is next read or refreshed. */
	struct rs_simulated_source {
		struct rs_sample sample;
		struct rs_reading readings[RS_SIM_READINGS];
		const struct rs_simulated_counter *counters[RS_SIM_READINGS];
		uint64_t offsets[RS_SIM_READINGS]; /* From the model's count to the raw value. */
		struct rs_recurrence read, refresh, reset;
		/* Bytes change all the time: in every sample they would bloat readings.csv. */
		struct rs_recurrence byte_count;
		bool was_reset;
		struct rs_fabric_state copy; /* What a cached source shows. */
	} sources[RS_SIM_SOURCES];
};

/* Draws each source's offset from the rows from @seeds. */
void rs_simulated_counters_init(struct rs_simulated_counters *counters,
				const struct rs_scenario *scenario, int64_t interval_ns,
				struct rs_random *seeds);

/* Call it at due_ns, and with @all, which reads every counter, at the start and the end. */
void rs_simulated_counters_feed(struct rs_simulated_counters *counters,
				const struct rs_fabric_state *state, int64_t time_ns, bool all,
				struct rs_recorder *recorder);

/* A new object: what each counter has truly counted, by host and by the vendor's name. */
json_t *rs_simulated_totals(const struct rs_simulated_counters *counters,
			    const struct rs_fabric_state *state);
