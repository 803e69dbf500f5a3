/* The client's side of the control connection. All text that it hands out is printable ASCII. */
#pragma once

#include <jansson.h>

#include "qos/qos.h"
#include "sources/sample_queue.h"
#include "traffic/endpoint.h"

struct rs_client;

/* Connects, and compares clocks. The remote samples go to @sample_queue, on our clock. */
struct rs_client *rs_client_connect(const char *host, int64_t tcp_port,
				    struct rs_sample_queue *sample_queue, struct rs_error *err);

/* The ports that the server offers, for the caller to narrow down. */
struct rs_queue *rs_client_remote_ports(struct rs_client *client);
const struct in6_addr *rs_client_server_address(const struct rs_client *client);

/* How far the server's rs_now_ns() is ahead of ours, by the latest exchanges. */
int64_t rs_client_remote_ahead_ns(const struct rs_client *client);

/* Before any setup. Takes ownership of @request. Returns a new object; on failure NULL, with @err
 * set. */
json_t *rs_client_ask(struct rs_client *client, json_t *request, const char *answer_type,
		      int64_t limit_ns, struct rs_error *err);

/* After the setup. Takes ownership of @message, which leaves within 20 ms. */
void rs_client_send(struct rs_client *client, json_t *message);
/* The oldest message that was for the job, for the caller to free; or NULL. It does not wait. */
json_t *rs_client_next_message(struct rs_client *client);

struct rs_setup {
	char job[16];	    /* For a thread at the server: "load", "latency", or "" for none. */
	bool more;	    /* The same command will connect again. */
	bool table_follows; /* If this run stops in order, a connection will bring its table. */
	char device[RS_DEVICE_NAME_SIZE]; /* These three are the server's. */
	int64_t port, gid_index;
	struct rs_flow flow;
	struct rs_address address; /* The client's. */
	int64_t pace_ns;	   /* Of counter readings; 0 for none. */
};

struct rs_remote_end {
	struct rs_address address;
	struct rs_qos qos;
	json_t *facts; /* A new object, if the setup succeeds. */
};

/* Has the server prepare its end, and starts the thread that services the connection. */
int rs_client_setup(struct rs_client *client, const struct rs_setup *setup,
		    struct rs_remote_end *remote, const struct rs_notifier *notifier,
		    struct rs_error *err);

/* What the server has sent since. Times are on our clock. None of these waits. */
void rs_client_relay_notices(struct rs_client *client, const struct rs_notifier *notifier);
bool rs_client_next_change(struct rs_client *client, struct rs_host_event *change);
bool rs_client_next_nic_event(struct rs_client *client, struct rs_host_event *event);

void rs_client_set_pace(struct rs_client *client, int64_t pace_ns);
bool rs_client_remote_port_is_up(const struct rs_client *client);

/* Fails once the server has gone, fallen silent or reported an error. */
int rs_client_check(const struct rs_client *client, struct rs_error *err);

/* Ends the run at the remote end, and waits up to @timeout_ns for its last readings. */
int rs_client_finish(struct rs_client *client, int64_t timeout_ns, uint64_t moved_bytes,
		     struct rs_error *err);
/* After that: what rs_host_monitor_stop() gave there, for the caller to free; or NULL. */
json_t *rs_client_take_outcome(struct rs_client *client);

/* Accepts NULL. */
void rs_client_close(struct rs_client *client);
