/* Seeded racks with planted faults, judged as `fleet` does it: the rounds, and then the retests. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct rack_trial {
	uint64_t seed;
	unsigned max_hosts;
	double max_noise; /* The standard deviation of a flow, as a share of its rate. */
	bool verbose;	  /* Prints a rack that is judged wrongly. */
};

struct rack_score {
	bool right;	   /* Exactly the planted parts were named. */
	bool sound_failed; /* A named part has a port that no planted fault has. */
};

struct rack_score try_rack(struct rack_trial trial);
