#include "log.h"

#include <stdarg.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/text.h"
#include "ports/ports.h"
#include "token_bucket.h"

#define DROP_REPORT_NS (10 * RS_SECOND)

static const struct {
	int64_t burst_lines, line_ns;
} limits[RS_LOG_TOPICS] = {
	[RS_LOG_CONNECTIONS] = { 50, RS_SECOND },
	/* Two lines for each of the clients that the default cap lets in. */
	[RS_LOG_RUNS] = { 4096, 100 * RS_MS },
};

struct rs_server_log {
	struct rs_notifier notifier;
	struct rs_token_bucket buckets[RS_LOG_TOPICS];
	atomic_ulong dropped;
	int64_t next_report_ns;
};

struct rs_server_log *rs_server_log_create(const struct rs_notifier *notifier, struct rs_error *err)
{
	struct rs_server_log *log =
		mmap(NULL, sizeof(*log), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (log == MAP_FAILED) {
		rs_out_of_memory(err);
		return NULL;
	}
	log->notifier = *notifier;
	return log;
}

void rs_server_log_destroy(struct rs_server_log *log)
{
	if (log)
		munmap(log, sizeof(*log));
}

void rs_log(struct rs_server_log *log, enum rs_log_topic topic, const struct in6_addr *peer,
	    const char *format, ...)
{
	int64_t now_ns = rs_now_ns(), line_ns = limits[topic].line_ns;
	struct rs_token_bucket *bucket = &log->buckets[topic];
	char raw[512], text[sizeof(raw)];
	va_list arguments;

	if (rs_token_bucket_wait_ns(bucket, limits[topic].burst_lines * line_ns, now_ns)) {
		log->dropped++;
		return;
	}
	rs_token_bucket_spend(bucket, line_ns, now_ns);
	va_start(arguments, format);
	vsnprintf(raw, sizeof(raw), format, arguments);
	va_end(arguments);
	rs_copy_printable(text, sizeof(text), raw);
	rs_notify(&log->notifier, "%s: %s", peer ? rs_format_gid(peer).text : "the server", text);
}

void rs_server_log_report_dropped(struct rs_server_log *log, bool last)
{
	if (!log->dropped || (!last && rs_now_ns() < log->next_report_ns))
		return;
	log->next_report_ns = rs_now_ns() + DROP_REPORT_NS;
	rs_notify(&log->notifier, "too many connections to log: left out %lu more",
		  atomic_exchange(&log->dropped, 0));
}
