/* A real run, from choosing the ports to the last row. */
#ifndef RS_RECORD_SESSION_H
#define RS_RECORD_SESSION_H

#include <signal.h>

#include "record/recording.h"
#include "traffic/endpoint.h"

#define RS_DEFAULT_INTERVAL_NS (10 * RS_MS)

struct rs_session_config {
	const char *host;
	int64_t tcp_port;
	struct rs_port_filter local, remote;
	struct rs_flow flow; /* An MTU of 0, or a ToS of RS_ANY, takes what suits the ports. */
	int64_t interval_ns; /* 0 suits it to the link. */
	int64_t duration_ns; /* 0 goes on until told to stop. */
	const char *sysfs;
	const char *capture; /* A device; "" for the one that suits, NULL for no capture. */
	bool no_counters, force;
	const char *folder;
	const volatile sig_atomic_t *stop;
};

/* The interval asked for, or the default that holds until the link has shown its speed. */
static inline int64_t rs_first_interval_ns(const struct rs_session_config *config)
{
	return config->interval_ns ? config->interval_ns : RS_DEFAULT_INTERVAL_NS;
}

/* @recorded says whether the folder was made, which it may have been even if this fails. */
int rs_session_run(const struct rs_session_config *config, const struct rs_watcher *watcher,
		   bool *recorded, struct rs_error *err);

/*
 * Does all that comes before a run's traffic, and undoes it. Returns what run.json would hold, a
 * new object; on failure NULL, with @err set.
 */
json_t *rs_session_preview(const struct rs_session_config *config,
			   const struct rs_notifier *notifier, struct rs_error *err);

#endif
