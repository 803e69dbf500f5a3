/* How far the server's clock is ahead of ours, followed through a run. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Starts as all zeros. */
struct rs_clock_offset {
	int64_t ahead_ns;
	int64_t fastest_trip_ns;
	bool known;
};

/* A ping left at @sent_ns, reached the remote host at @remote_ns, and was back at @received_ns. */
void rs_clock_offset_add(struct rs_clock_offset *offset, int64_t sent_ns, int64_t remote_ns,
			 int64_t received_ns);
