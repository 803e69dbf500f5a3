#include "log.h"

#include <stdarg.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/text.h"
#include "ports/ports.h"
#include "token_bucket.h"

#define CATCH_UP_NS (10 * RS_SECOND)

static const struct {
	int64_t burst_lines, line_ns;
} rations[RS_LOG_TOPICS] = {
	[RS_LOG_CONNECTIONS] = { 50, RS_SECOND },
	/* Two lines for each of the clients that the default cap lets in. */
	[RS_LOG_RUNS] = { 4096, 100 * RS_MS },
};

struct rs_server_log {
	struct rs_notifier notifier;
	struct rs_token_bucket allowances[RS_LOG_TOPICS];
	atomic_ulong left_out;
	int64_t next_catch_up_ns;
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
	int64_t now_ns = rs_now_ns(), line_ns = rations[topic].line_ns;
	struct rs_token_bucket *token_bucket = &log->allowances[topic];
	char raw[512], text[sizeof(raw)];
	va_list arguments;

	if (rs_token_bucket_wait_ns(token_bucket, rations[topic].burst_lines * line_ns, now_ns)) {
		log->left_out++;
		return;
	}
	rs_token_bucket_spend(token_bucket, line_ns, now_ns);
	va_start(arguments, format);
	vsnprintf(raw, sizeof(raw), format, arguments);
	va_end(arguments);
	rs_copy_printable(text, sizeof(text), raw);
	rs_notify(&log->notifier, "%s: %s", peer ? rs_format_gid(peer).text : "the server", text);
}

void rs_server_log_catch_up(struct rs_server_log *log, bool last)
{
	if (!log->left_out || (!last && rs_now_ns() < log->next_catch_up_ns))
		return;
	log->next_catch_up_ns = rs_now_ns() + CATCH_UP_NS;
	rs_notify(&log->notifier, "too many connections to log: left out %lu more",
		  atomic_exchange(&log->left_out, 0));
}
