/* The syntax of one counter in `ethtool -S`, `rdma statistic` and listings of sysfs. */
#pragma once

#include "log_lines.h"

struct rs_snapshot_counter {
	char name[RS_LOG_NAME_SIZE];
	char device[RS_LOG_NAME_SIZE]; /* From its path; empty if it has none. */
	const char *source;	       /* NULL if the name is unknown. */
	bool has_colon;
	bool has_value; /* False if what follows the name is no whole number. */
	uint64_t value;
	const char *next; /* Another counter on the line, as `echo $(...)` joins them; or NULL. */
};

/* "NAME: 5", "NAME 5", "NAME=5" or "PATH:5". False if @text begins with no name. */
bool rs_parse_snapshot_counter(const char *text, struct rs_snapshot_counter *counter);

/* The next "NAME 5" of a line of `rdma statistic`, whose names may hold spaces. */
bool rs_take_rdma_counter(const char **at, struct rs_snapshot_counter *counter);

/* "mlx5_0" for the first port, and "mlx5_0/2" for another. */
void rs_name_rdma_port(char out[RS_LOG_NAME_SIZE], const char *device, size_t length, long port);
