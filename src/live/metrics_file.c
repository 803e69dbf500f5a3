/* The file is written by a thread of its own, so that a slow disk cannot hold up the rows. */
#include "live/metrics_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/thread.h"
#include "prometheus.h"

#define WRITE_PERIOD_NS RS_SECOND
#define LAST_WRITE_WAIT_NS (2 * RS_SECOND)
#define EXTENSION ".prom"
#define LAST_WRITE_REMEDY "check the folder of the --prometheus file; the recording is complete"
#define OUR_FIRST_LINE_START "# HELP " RS_METRIC_PREFIX

/* One for each port that is recorded. */
struct entry {
	struct rs_metrics *metrics;
	struct rs_row_listener inner;
	struct rs_port_metrics port;
	struct entry *next;
};

struct rs_metrics {
	struct rs_path path;
	pthread_t thread;
	pthread_mutex_t lock; /* Protects the fields below. Never held while the file is written. */
	pthread_cond_t wake;
	struct entry *entries;
	bool stopping;
	struct rs_error failure; /* Of the latest write. */
	bool failure_reported;
};

/* Unlocks while it writes. Collectors ignore the temporary file, which is no .prom file. */
static void publish(struct rs_metrics *metrics)
{
	json_t *families = json_object();
	struct rs_error failure = { 0 };

	for (const struct entry *entry = metrics->entries; entry; entry = entry->next)
		rs_port_metrics_collect(&entry->port, families);
	pthread_mutex_unlock(&metrics->lock);
	if (json_object_size(families))
		rs_replace_file(metrics->path.text, rs_write_families, families, &failure);
	json_decref(families);
	pthread_mutex_lock(&metrics->lock);
	metrics->failure = failure;
	metrics->failure_reported &= failure.code != 0;
}

static void *keep_current(void *context)
{
	struct rs_metrics *metrics = context;
	bool last = false;

	pthread_mutex_lock(&metrics->lock);
	while (!last) {
		struct timespec deadline = rs_timespec(rs_now_ns() + WRITE_PERIOD_NS);

		while (!metrics->stopping &&
		       pthread_cond_timedwait(&metrics->wake, &metrics->lock, &deadline) == 0)
			;
		last = metrics->stopping;
		publish(metrics);
	}
	pthread_mutex_unlock(&metrics->lock);
	return NULL;
}

static bool holds_our_metrics(const char *path)
{
	char head[sizeof(OUR_FIRST_LINE_START)];

	return rs_read_line(path, head, sizeof(head)) && strcmp(head, OUR_FIRST_LINE_START) == 0;
}

static int check_path(const char *path, struct rs_error *err)
{
	const char *remedy = "give --prometheus a new file NAME" EXTENSION
			     " in node_exporter's --collector.textfile.directory";
	struct rs_path folder = rs_path("%s/.", rs_parent_of(path).text);
	struct stat status;
	int code = lstat(path, &status) == 0 ? 0 : errno;

	/* The file is replaced by renaming, which would destroy a link or a device. */
	if (!path[0] || (!code && !S_ISREG(status.st_mode)))
		return rs_refuse(err, remedy, "\"%s\" is not a regular file", path);
	if (!code && status.st_size && !holds_our_metrics(path))
		return rs_refuse(err, remedy, "%s holds no rocescope metrics", path);
	if (code && code != ENOENT)
		return rs_refuse(err, remedy, "cannot write %s: %s", path, strerror(code));
	if (access(folder.text, W_OK) != 0)
		return rs_refuse(err, remedy, "cannot write in the folder of %s: %s", path,
				 strerror(errno));
	return 0;
}

static void destroy(struct rs_metrics *metrics)
{
	for (struct entry *entry = metrics->entries, *next; entry; entry = next) {
		next = entry->next;
		rs_port_metrics_release(&entry->port);
		free(entry);
	}
	pthread_cond_destroy(&metrics->wake);
	pthread_mutex_destroy(&metrics->lock);
	free(metrics);
}

struct rs_metrics *rs_metrics_open(const char *path, struct rs_error *err)
{
	struct rs_metrics *metrics;
	pthread_condattr_t monotonic;

	if (check_path(path, err))
		return NULL;
	metrics = calloc(1, sizeof(*metrics));
	if (!metrics) {
		rs_out_of_memory(err);
		return NULL;
	}
	metrics->path = rs_path("%s", path);
	pthread_mutex_init(&metrics->lock, NULL);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&metrics->wake, &monotonic);
	pthread_condattr_destroy(&monotonic);
	if (!rs_thread_start(&metrics->thread, "metrics", keep_current, metrics, err))
		return metrics;
	destroy(metrics);
	return NULL;
}

/* Once, until a write has succeeded again. */
static void report_failure(struct rs_metrics *metrics, const struct rs_notifier *notifier)
{
	if (metrics->failure.code && !metrics->failure_reported) {
		rs_notify(notifier, "the metrics are out of date: %s", metrics->failure.cause);
		metrics->failure_reported = true;
	}
}

static void on_row(void *context, const struct rs_recorded_row *row)
{
	struct entry *entry = context;

	pthread_mutex_lock(&entry->metrics->lock);
	rs_port_metrics_add(&entry->port, row);
	report_failure(entry->metrics, &entry->inner.notifier);
	pthread_mutex_unlock(&entry->metrics->lock);
	entry->inner.row(entry->inner.context, row);
}

static void on_start(void *context, const json_t *manifest)
{
	struct entry *entry = context;

	pthread_mutex_lock(&entry->metrics->lock);
	rs_port_metrics_start(&entry->port, manifest);
	pthread_mutex_unlock(&entry->metrics->lock);
	if (entry->inner.start)
		entry->inner.start(entry->inner.context, manifest);
}

int rs_metrics_wrap(struct rs_metrics *metrics, struct rs_row_listener *listener,
		    struct rs_error *err)
{
	struct entry *entry, **end;

	if (!metrics)
		return 0;
	entry = calloc(1, sizeof(*entry));
	if (!entry || !rs_port_metrics_init(&entry->port)) {
		free(entry);
		return rs_out_of_memory(err);
	}
	entry->metrics = metrics;
	entry->inner = *listener;
	*listener =
		(struct rs_row_listener){ on_row, entry, entry->inner.notifier, on_start, NULL };
	pthread_mutex_lock(&metrics->lock);
	for (end = &metrics->entries; *end; end = &(*end)->next)
		;
	*end = entry;
	pthread_mutex_unlock(&metrics->lock);
	return 0;
}

int rs_metrics_close(struct rs_metrics *metrics, struct rs_error *err)
{
	struct timespec deadline = rs_timespec(rs_utc_now_ns() + LAST_WRITE_WAIT_NS);
	int ret = 0;

	if (!metrics)
		return 0;
	pthread_mutex_lock(&metrics->lock);
	for (struct entry *entry = metrics->entries; entry; entry = entry->next)
		entry->port.ended = true;
	metrics->stopping = true;
	pthread_cond_signal(&metrics->wake);
	pthread_mutex_unlock(&metrics->lock);
	if (pthread_timedjoin_np(metrics->thread, NULL, &deadline) != 0) {
		/* The write hangs. The thread keeps its memory, and the run ends without it. */
		pthread_detach(metrics->thread);
		return rs_fail(err, ETIMEDOUT, LAST_WRITE_REMEDY, "the disk of %s does not answer",
			       metrics->path.text);
	}
	if (metrics->failure.code)
		ret = rs_fail(err, metrics->failure.code, LAST_WRITE_REMEDY, "%s",
			      metrics->failure.cause);
	destroy(metrics);
	return ret;
}
