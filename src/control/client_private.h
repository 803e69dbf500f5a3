/* client.c connects, client_receive.c handles the server's messages, and client_run.c a run. */
#pragma once

#include <stdatomic.h>
#include <sys/param.h>

#include "control/channel.h"
#include "control/client.h"
#include "control/clock_offset.h"
#include "control/tcp.h"

struct rs_client {
	char host[128];
	struct rs_channel channel;
	struct rs_tcp_name server_address;
	struct rs_queue remote_ports;
	struct rs_clock_offset offset;
	_Atomic int64_t remote_ahead_ns; /* A copy, for the main thread. */
	json_t *known_values;
	struct rs_sample_queue *sample_queue;

	pthread_mutex_t lock;			      /* For these six. */
	struct rs_queue notices, changes, nic_events; /* Of struct rs_host_event. */
	json_t *outgoing, *incoming;		      /* Lists of the job's messages. */
	size_t incoming_bytes;			      /* Since that list was last empty. */
	size_t notices_received;
	uint64_t moved_bytes;
	json_t *outcome;

	pthread_t thread;
	bool running, is_set_up;
	_Atomic int64_t new_pace_ns;
	_Atomic int64_t stop_timeout_ns; /* Not 0 once it is time to stop. */
	atomic_bool remote_port_down;
	atomic_bool failed; /* Set after @failure is. */
	struct rs_error failure;
};

/* rs_client_connect(), on a socket that it takes over. */
struct rs_client *rs_client_open(int fd, const char *host, struct rs_sample_queue *sample_queue,
				 struct rs_error *err);

/* rs_client_ask(), without rs_client_explain_failure(). A NULL @answer_type takes any. */
json_t *rs_client_exchange(struct rs_client *client, json_t *request, const char *answer_type,
			   int64_t limit_ns, struct rs_error *err);
/* Says which end failed, since the user sees only this one. */
int rs_client_explain_failure(const struct rs_client *client, struct rs_error *err);
int rs_client_timed_out(int64_t ns, struct rs_error *err);

/* As rs_channel_receive(). It has already dealt with what the server may send at any time. */
int rs_client_receive(struct rs_client *client, int64_t deadline_ns, json_t **message,
		      struct rs_error *err);
/* The oldest of @list, for the caller to free; or NULL. */
json_t *rs_client_take_message(struct rs_client *client, json_t *list);
