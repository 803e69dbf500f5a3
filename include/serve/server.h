/* The server: listens, and gives each client a process of its own. */
#pragma once

#include <jansson.h>
#include <signal.h>

#include "ports/ports.h"

struct rs_listener {
	int fd;
	unsigned port;
};

/* For a caller that must know the port before the server runs. The arguments are the config's. */
int rs_server_listen(const char *bind, int64_t tcp_port, struct rs_listener *listener,
		     struct rs_error *err);

struct rs_resources {
	int64_t qps, memory_bytes, threads;
	int64_t gpu_bytes; /* Capped only for all clients together. */
};

/* 0 takes the default that docs/server.md states. */
struct rs_caps {
	int64_t clients, message_bytes;
	struct rs_resources each, total;
};

/* For perftest's table. Either hook may be NULL. */
struct rs_table_printer {
	void (*listening)(void *context);
	/* Called in the client's process. @part is a "table" message. */
	int (*print)(void *context, const json_t *part, struct rs_error *err);
	void *context;
};

struct rs_server_config {
	const char *bind;		    /* NULL for every address. */
	int64_t tcp_port;		    /* 0 for any that is free. */
	const struct rs_listener *listener; /* In place of those two. The server closes it. */
	struct rs_port_filter filter;
	const char *sysfs;
	const char *capture; /* As a run's. */
	bool no_counters;
	bool once;	     /* Return after one client command, and fail if it did. */
	bool wait_for_ports; /* Listen even if no port is up yet. */
	/* As in perftest, one client without the token may load one port. It learns no more. */
	bool load_without_token;
	/* The GPU that clients may use, as in struct rs_flow; 0 for none. */
	int64_t gpu;
	bool gpu_dmabuf;
	bool gpu_unasked; /* As in perftest, it is used unless a client asks for host memory. */
	struct rs_caps caps;
	int64_t timeout_ns; /* With a client that stalls; 0 for RS_CLIENT_SILENCE_NS. */
	const volatile sig_atomic_t *stop;
	struct rs_notifier notifier;
	struct rs_table_printer table_printer;
};

/*
 * After rs_token_load(); it makes a token if there is none. Returns when told to stop, or if it
 * cannot listen. It forks, so the process must have no other thread; the clients' processes never
 * return from it.
 */
int rs_serve(const struct rs_server_config *config, struct rs_error *err);
