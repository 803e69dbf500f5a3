/*
 * Plants dips and their CNPs at fixed times, until it is killed. It prints lines for `tc -batch -`
 * and counts CNPs in the files that it is given. A shell loop cannot keep time in the guests.
 *
 *   plant PERIOD_MS LENGTH_MS LOG COUNTER_FILE... | tc -batch -
 *
 * LOG gets the time of each dip, in seconds since 1970.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"

enum { CNPS_PER_DIP = 25 };

static void shape_at(int64_t time_ns, const char *shape)
{
	struct timespec time = rs_timespec(time_ns);

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
	printf("qdisc change dev eth0 root tbf %s limit 4m\n", shape);
	fflush(stdout);
}

int main(int argc, char **argv)
{
	FILE *log = argc > 4 ? fopen(argv[3], "we") : NULL;
	int64_t due_ns = rs_now_ns();
	struct timespec now;

	if (!log)
		return 2;
	for (int cnps = CNPS_PER_DIP;; cnps += CNPS_PER_DIP) {
		due_ns += strtol(argv[1], NULL, 10) * RS_MS;
		shape_at(due_ns, "rate 1mbit burst 8k");
		clock_gettime(CLOCK_REALTIME, &now);
		/* In place and never shorter, so that a reader cannot meet an empty file. */
		for (int i = 4; i < argc; i++) {
			int fd = open(argv[i], O_WRONLY | O_CLOEXEC);

			if (fd < 0 || dprintf(fd, "%d\n", cnps) < 0 || close(fd) != 0)
				abort();
		}
		fprintf(log, "%ld.%09ld\n", now.tv_sec, now.tv_nsec);
		fflush(log);
		shape_at(due_ns + strtol(argv[2], NULL, 10) * RS_MS, "rate 10mbit burst 64k");
	}
}
