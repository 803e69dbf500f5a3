/* Follows a port's QoS: at once where dcbnl announces a change, and by polling for the rest. */
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/queue.h"
#include "base/text.h"
#include "base/thread.h"
#include "readers.h"

#define DEADLINE_NS (2 * RS_SECOND)
#define STOP_WAIT_NS (500 * RS_MS)
#define POLL_PACE_NS RS_SECOND
#define LONGEST_PACE_NS (30 * RS_SECOND)
/* A tool sets 64 DSCPs with 64 requests, which are then one change. */
#define DEBOUNCE_NS (50 * RS_MS)
/* A reading is dozens of firmware commands on mlx5, so it may take only this share of the time. */
enum { POLL_PACE_PER_COST = 100, EVENT_PACE_PER_COST = 10, MAX_WAITING = 1024 };

struct rs_qos_monitor {
	struct rs_source_port_copy copy;
	pthread_t thread;
	atomic_int users; /* The caller and the thread; the last to leave frees it. */
	int stop_fd;
	struct nl_sock *events;
	struct rs_host_event pending; /* The time, and the ending, of what is being compared. */

	pthread_mutex_t lock;
	pthread_cond_t progress;
	struct rs_qos first;
	enum rs_qos_part parts_read; /* Of @first. */
	int64_t reading_since_ns;    /* 0 between readings, and once a stuck one is reported. */
	struct rs_queue changes;
};

static void release(struct rs_qos_monitor *monitor)
{
	if (--monitor->users)
		return;
	if (monitor->stop_fd >= 0)
		close(monitor->stop_fd);
	nl_socket_free(monitor->events);
	rs_queue_free(&monitor->changes);
	pthread_cond_destroy(&monitor->progress);
	pthread_mutex_destroy(&monitor->lock);
	free(monitor);
}

static void queue_change(void *context, const char *text)
{
	struct rs_qos_monitor *monitor = context;
	struct rs_host_event change = { monitor->pending.time_ns, "" };

	rs_append(change.text, sizeof(change.text), "%s%s", text, monitor->pending.text);
	pthread_mutex_lock(&monitor->lock);
	if (monitor->changes.count < MAX_WAITING)
		rs_queue_push(&monitor->changes, &change);
	pthread_mutex_unlock(&monitor->lock);
}

static void set_reading_since(struct rs_qos_monitor *monitor, int64_t time_ns)
{
	pthread_mutex_lock(&monitor->lock);
	monitor->reading_since_ns = time_ns;
	pthread_mutex_unlock(&monitor->lock);
}

/* Part by part, so that the earlier parts are kept if one gets stuck. */
static void read_first(struct rs_qos_monitor *monitor, struct rs_qos *qos)
{
	for (enum rs_qos_part part = 0; part < RS_QOS_PARTS; part++) {
		rs_qos_read_part(&monitor->copy.port, part, qos);
		pthread_mutex_lock(&monitor->lock);
		monitor->first = *qos;
		monitor->parts_read = part + 1;
		pthread_cond_signal(&monitor->progress);
		pthread_mutex_unlock(&monitor->lock);
	}
}

enum wake_reason { STOPPED, ANNOUNCED, TIMED_OUT };

static enum wake_reason wait_for(const struct rs_qos_monitor *monitor, int64_t ns, bool or_event)
{
	struct timespec timeout = rs_timespec(ns < LONGEST_PACE_NS ? ns : LONGEST_PACE_NS);
	struct pollfd fds[] = {
		{ monitor->stop_fd, POLLIN, 0 },
		{ or_event && monitor->events ? nl_socket_get_fd(monitor->events) : -1, POLLIN, 0 },
	};

	ppoll(fds, RS_COUNT_OF(fds), &timeout, NULL);
	if (fds[0].revents)
		return STOPPED;
	return fds[1].revents ? ANNOUNCED : TIMED_OUT;
}

static void read_again(struct rs_qos_monitor *monitor, struct rs_qos *known)
{
	const struct rs_notifier listener = { queue_change, monitor };
	struct rs_qos now;

	set_reading_since(monitor, rs_now_ns());
	now = rs_qos_read(&monitor->copy.port);
	set_reading_since(monitor, 0);
	/* A poll that a change has overtaken leaves it to the announcement, which has its time. */
	if (monitor->pending.text[0] && wait_for(monitor, 0, true) == ANNOUNCED)
		return;
	for (size_t part = 0; part < RS_QOS_PARTS; part++) {
		const char *why = now.unseen[part].why;

		if (!why[0] != !known->unseen[part].why[0])
			rs_notify(&listener, "%s can %s%s", rs_qos_parts[part].label,
				  why[0] ? "no longer be read: " : "now be read", why);
	}
	rs_qos_compare(known, &now, &listener);
	if (strcmp(known->bond_mismatch, now.bond_mismatch) != 0)
		rs_notify(&listener, "the bond's members now %s%s",
			  now.bond_mismatch[0] ? "differ: " : "agree", now.bond_mismatch);
	*known = now;
}

/* False when it is time to stop. Otherwise sets the time of what the next reading finds. */
static bool wait_for_next_read(struct rs_qos_monitor *monitor, int64_t last_read_ns,
			       int64_t cost_ns)
{
	int64_t pace_ns = POLL_PACE_PER_COST * cost_ns;
	enum wake_reason why =
		wait_for(monitor, pace_ns > POLL_PACE_NS ? pace_ns : POLL_PACE_NS, true);
	struct rs_host_event *pending = &monitor->pending;

	*pending = (struct rs_host_event){ rs_now_ns(), "" };
	if (why == TIMED_OUT)
		rs_append(pending->text, sizeof(pending->text), " (within the last %.2g s)",
			  rs_seconds(pending->time_ns - last_read_ns));
	if (why != ANNOUNCED)
		return why != STOPPED;
	why = wait_for(monitor, DEBOUNCE_NS + EVENT_PACE_PER_COST * cost_ns, false);
	/* An announcement lacks what OFED keeps in sysfs, so it only prompts a reading. */
	while (nl_recvmsgs_default(monitor->events) == 0)
		;
	return why != STOPPED;
}

static void *follow(void *context)
{
	struct rs_qos_monitor *monitor = context;
	struct rs_qos known = rs_qos_unknown();
	int64_t start_ns = rs_now_ns(), cost_ns = 0, last_cost_ns;

	monitor->events = rs_dcbnl_subscribe();
	read_first(monitor, &known);
	last_cost_ns = rs_now_ns() - start_ns;
	while (wait_for_next_read(monitor, start_ns, cost_ns)) {
		int64_t took_ns;

		start_ns = rs_now_ns();
		read_again(monitor, &known);
		took_ns = rs_now_ns() - start_ns;
		/* One slow reading usually comes from preemption, or from the change itself. */
		cost_ns = took_ns < last_cost_ns ? took_ns : last_cost_ns;
		last_cost_ns = took_ns;
	}
	release(monitor);
	return NULL;
}

static struct rs_qos_monitor *create(const struct rs_source_port *port)
{
	struct rs_qos_monitor *monitor = calloc(1, sizeof(*monitor));
	struct rs_error err;

	if (!monitor)
		return NULL;
	rs_source_port_copy(&monitor->copy, port);
	monitor->first = rs_qos_unknown();
	monitor->changes = RS_QUEUE_OF(struct rs_host_event);
	monitor->stop_fd = eventfd(0, EFD_CLOEXEC);
	pthread_mutex_init(&monitor->lock, NULL);
	pthread_cond_init(&monitor->progress, NULL);
	monitor->users = 2;
	if (monitor->stop_fd >= 0 &&
	    !rs_thread_start(&monitor->thread, "qos", follow, monitor, &err))
		return monitor;
	monitor->users = 1;
	release(monitor);
	return NULL;
}

struct rs_qos_monitor *rs_qos_monitor_start(const struct rs_source_port *port, struct rs_qos *first)
{
	struct timespec deadline = rs_timespec(rs_now_ns() + DEADLINE_NS);
	struct rs_qos_monitor *monitor = create(port);

	if (!monitor) {
		*first = rs_qos_unknown();
		for (enum rs_qos_part part = 0; part < RS_QOS_PARTS; part++)
			rs_qos_miss(first, part, "raise the limits (ulimit -u, ulimit -n)",
				    "no thread can be started for the reading");
		return NULL;
	}
	pthread_mutex_lock(&monitor->lock);
	while (monitor->parts_read < RS_QOS_PARTS &&
	       !pthread_cond_clockwait(&monitor->progress, &monitor->lock, CLOCK_MONOTONIC,
				       &deadline))
		;
	*first = monitor->first;
	for (enum rs_qos_part part = monitor->parts_read; part < RS_QOS_PARTS; part++)
		rs_qos_miss(first, part, "look in dmesg for a firmware command that timed out",
			    "the driver did not answer within %.0f s", rs_seconds(DEADLINE_NS));
	pthread_mutex_unlock(&monitor->lock);
	return monitor;
}

bool rs_qos_monitor_next(struct rs_qos_monitor *monitor, struct rs_host_event *change)
{
	bool found = true;

	if (!monitor)
		return false;
	pthread_mutex_lock(&monitor->lock);
	if (monitor->changes.count) {
		*change = *(struct rs_host_event *)rs_queue_at(&monitor->changes, 0);
		rs_queue_pop(&monitor->changes);
	} else if (monitor->reading_since_ns &&
		   rs_now_ns() - monitor->reading_since_ns > DEADLINE_NS) {
		*change = (struct rs_host_event){
			monitor->reading_since_ns,
			"the driver has stopped answering, so a change may be noticed late or never"
		};
		monitor->reading_since_ns = 0;
	} else {
		found = false;
	}
	pthread_mutex_unlock(&monitor->lock);
	return found;
}

void rs_qos_monitor_stop(struct rs_qos_monitor *monitor)
{
	struct timespec deadline = rs_timespec(rs_utc_now_ns() + STOP_WAIT_NS);

	if (!monitor)
		return;
	eventfd_write(monitor->stop_fd, 1);
	if (pthread_timedjoin_np(monitor->thread, NULL, &deadline) != 0)
		pthread_detach(monitor->thread);
	release(monitor);
}
