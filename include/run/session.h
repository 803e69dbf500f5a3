/* A real run, from choosing the ports to the last row. */
#pragma once

#include <signal.h>

#include "record/run_writer.h"
#include "traffic/endpoint.h"

#define RS_DEFAULT_INTERVAL_NS (10 * RS_MS)

/* Lets several runs begin at the same moment. */
struct rs_starter {
	/*
	 * Called once all is ready for traffic. Sets @origin_ns, by rs_now_ns(), to a time at least
	 * RS_START_LEAD_NS ahead, or fails. NULL starts at once.
	 */
	int (*agree)(void *context, int64_t *origin_ns, struct rs_error *err);
	void *context;
};

/* Time for the start message to reach the server. */
#define RS_START_LEAD_NS (100 * RS_MS)

/* perftest's table, which a server may print too. Its last part comes in a connection of its own.
 */
struct rs_server_table {
	json_t *parts; /* An array of "table" messages, which a running load sends and removes. */
	bool awaited;  /* The latest connection has left the server waiting for the last part. */
	/* A sweep calls it after each size, with a report whose "rows" are that size alone. */
	void (*on_size)(void *context, const json_t *manifest, const json_t *report);
	void *context;
};

struct rs_session_config {
	const char *host;
	int64_t tcp_port;
	bool temporary_server;	/* It ends with this run, so its TCP port is not recorded. */
	const char *token_file; /* Only to be recorded; NULL if none was given. */
	struct rs_port_filter local, remote;
	struct rs_flow flow; /* A size or MTU of 0, or a ToS of RS_ANY, is chosen from the ports. */
	int64_t dlid;	 /* The remote port's LID, which sets the flow's path; 0 for its first. */
	const char *job; /* The server's, if not the load: "latency". */
	bool more; /* The same command will connect again, so a server for one client stays. */
	struct rs_server_table *table; /* NULL if none follows. */
	struct rs_starter starter;
	int64_t interval_ns; /* 0 chooses it from the link's rate. */
	int64_t duration_ns; /* 0 goes on until told to stop. */
	int64_t max_bytes;   /* Of the folder; 0 for no limit. */
	const char *sysfs;
	const char *capture; /* A device; "" for the port's own, NULL for no capture. */
	bool no_counters, force;
	bool checked;	/* An earlier connection of this command has found the ports idle. */
	bool reconnect; /* A failure is an outage, and the run continues.  */
	const char *folder;
	const volatile sig_atomic_t *stop;
};

/* The interval asked for, or the default that holds until the link has shown its speed. */
static inline int64_t rs_first_interval_ns(const struct rs_session_config *config)
{
	return config->interval_ns ? config->interval_ns : RS_DEFAULT_INTERVAL_NS;
}

/* @recorded says whether the folder was made, which it may have been even if this fails. */
int rs_session_run(const struct rs_session_config *config, const struct rs_row_listener *listener,
		   bool *recorded, struct rs_error *err);

/*
 * Does all that comes before a run's traffic, and undoes it. Returns what run.json would hold, a
 * new object; on failure NULL, with @err set.
 */
json_t *rs_session_preview(const struct rs_session_config *config,
			   const struct rs_notifier *notifier, struct rs_error *err);
