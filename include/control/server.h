/* The far end: listens, and gives each client a process of its own. */
#ifndef RS_CONTROL_SERVER_H
#define RS_CONTROL_SERVER_H

#include <signal.h>

#include "traffic/ports.h"

struct rs_server_config {
	const char *bind; /* NULL for every address. */
	int64_t tcp_port; /* 0 for any that is free. */
	struct rs_port_filter filter;
	const char *sysfs;
	const char *capture; /* As a run's. */
	bool no_counters;
	const volatile sig_atomic_t *stop;
	struct rs_notifier notifier;
};

/* Returns when told to stop, or if it cannot listen. */
int rs_serve(const struct rs_server_config *config, struct rs_error *err);

#endif
