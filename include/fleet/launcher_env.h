/* What mpirun, srun or torchrun tells a process through its environment. */
#pragma once

#include <netinet/in.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define RS_LOOPBACK "127.0.0.1"

/* Eight rails on each of 2,048 hosts. */
enum { RS_MAX_RANKS = 16384, RS_HOST_NAME_SIZE = 256, RS_MAX_LEADER_NAMES = 16 };

struct rs_launch {
	const char *launcher; /* "mpirun", "srun", or "torchrun" for any that sets RANK */
	size_t rank, size, local_rank;
	char host[RS_HOST_NAME_SIZE];
	char job[24];	    /* The same for all ranks of one launch, and for no other. */
	const char *secret; /* Random, and known only to those ranks; or empty. */
	int64_t tcp_port;   /* Rank 0's, derived from the job. */
	int64_t grace_ns;   /* How long rank 0 may wait for the others once it is told to stop. */

	/* Names or addresses of rank 0's host, to be tried in turn. */
	char leader[RS_MAX_LEADER_NAMES][RS_HOST_NAME_SIZE];
	size_t leader_count;
	char bind[INET6_ADDRSTRLEN]; /* From --bind; or empty. */
};

/* @leader names rank 0's host; with NULL, the environment must show it. */
int rs_launch_read(const char *leader, struct rs_launch *launch, struct rs_error *err);

/* After that, for --bind. @name is an address of this host, or one of its interfaces. */
int rs_launch_set_bind(struct rs_launch *launch, const char *name, struct rs_error *err);

/* Where this rank listens: by --bind, or on loopback if rank 0 is there; NULL for anywhere. */
const char *rs_launch_bind(const struct rs_launch *launch);
