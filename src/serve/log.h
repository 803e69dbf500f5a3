/* The server's log, rate-limited across its processes, so that no peer can flood it. */
#pragma once

#include <netinet/in.h>

#include "base/error.h"

/* Each has its own limit, so that a port scan does not push out the runs. */
enum rs_log_topic { RS_LOG_CONNECTIONS, RS_LOG_RUNS, RS_LOG_TOPICS };

struct rs_server_log;

/* Copies @notifier. On failure: NULL, with @err set. */
struct rs_server_log *rs_server_log_create(const struct rs_notifier *notifier,
					   struct rs_error *err);
/* Accepts NULL. */
void rs_server_log_destroy(struct rs_server_log *log);

/* The line is made printable, whatever the arguments hold. @peer may be NULL. */
void rs_log(struct rs_server_log *log, enum rs_log_topic topic, const struct in6_addr *peer,
	    const char *format, ...) __attribute__((format(printf, 4, 5)));
/* Says how many lines were left out: every few seconds, or at once if it is the @last call. */
void rs_server_log_report_dropped(struct rs_server_log *log, bool last);
