/* One netdev's rate limits, as the driver holds them. */
#pragma once

#include "base/files.h"
#include "qos/limits.h"

#define RS_AS_ROOT "run it as root"

struct rs_nic {
	struct rs_path sysfs;
	char netdev[IF_NAMESIZE]; /* The physical one; of a bond, the first. Empty if none. */
	char name[96];		  /* The netdev, or else "DEVICE/PORT". */
	bool stand_in;		  /* Its limits are at most a file in a --sysfs tree. */
};

struct rs_nic rs_nic_of(const struct rs_source_port *port);

/* OFED's file, which need not exist. */
struct rs_path rs_maxrate_file(const struct rs_nic *nic);

int rs_maxrate_read(const struct rs_nic *nic, struct rs_limits *limits, struct rs_error *err);

/* 0 or a negative errno value. Success does not mean that the driver holds @limits. */
int rs_maxrate_write(const struct rs_nic *nic, const struct rs_limits *limits);
