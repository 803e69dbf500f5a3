#include "error_messages.h"

#include <ctype.h>
#include <infiniband/verbs.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "tokens.h"
#include "traffic/wc_status.h"

enum { MAX_PHRASES = 8, MAX_MESSAGES = 3, MAX_ENTRIES = 64, MAX_STATUS_DIGITS = 3 };

static const struct kind {
	const char *name;
	const char *phrases[MAX_PHRASES + 1];
	const char *meaning, *check;
} kinds[] = {
	/* The first is the vague one. */
	{ "stopped",
	  { "Completion with error at", "Failed to complete run iter", "Unable to Connect the HCA",
	    "Unable to init the socket connection", "Couldn't create IB resources",
	    "Couldn't get context for the device", "Error occurred while running infinitely" },
	  "perftest failed, and the line that says why is not in the log",
	  "keep its standard error too (2>&1), and read the remote end's output" },
	{ "no-device",
	  { "Did not detect devices", "No IB devices found", "IB device ~ not found",
	    "Unable to find the Infiniband/RoCE device" },
	  "this host has no RDMA device, or none of that name",
	  "-d takes a name from `rdma link`, not the netdev's; in a container, pass in "
	  "/dev/infiniband" },
	{ "port-down",
	  { "Port number @ state is" },
	  "the port is not active",
	  "pick an active one from `rdma link` with -d and -i, or check its cable and netdev; "
	  "InfiniBand also needs a subnet manager" },
	{ "no-server",
	  { "Couldn't connect to ~:@" },
	  "no server answered on the TCP port, so RDMA was never tried",
	  "start the server first (it ends after each test), with the same -p; check the address "
	  "and the firewall" },
	{ "port-in-use",
	  { "Couldn't listen to port", "rdma bind addr failed" },
	  "the server could not listen on its port",
	  "end the earlier server, or give both ends another -p" },
	{ "exchange",
	  { "Failed to exchange ~ between server", "Couldn't read remote address",
	    "Unable to read ~ socket/", "Unable to write ~ socket/",
	    "Failed to sync between server and client", "Failed to negotiate parameters" },
	  "the remote end closed the control connection: it failed first, or runs another test",
	  "read the remote end's output, which has the real error; give both ends the same options "
	  "and version" },
	{ "version",
	  { "Current implementation is not compatible with versions" },
	  "the two ends run versions of perftest that cannot talk to each other",
	  "install the same version at both (-V shows it)" },
	{ "gid-type",
	  { "Found Incompatibility issue with GID types" },
	  "one end uses an IPv4 GID, and the other an IPv6 one",
	  "give each end the -x of a RoCE v2 GID of the same family (ibv_devinfo -v)" },
	{ "address-handle",
	  { "Failed to create AH", "Neigh resolution process failed",
	    "Neighbour doesn't have a hw addr" },
	  "no address handle could be made: on RoCE, the remote GID's MAC address was not found",
	  "ping the remote GID's address from this port's netdev (ping -I), and check -x; where "
	  "several ports share a subnet, give each its own, or set arp_ignore=1 and route by "
	  "source" },
	{ "queue-pair-path",
	  { "Failed to modify QP @ to RTR", "Failed to modify QP to RTR" },
	  "the QP could not be connected to the remote end: on RoCE, a GID is wrong or has no "
	  "route",
	  "give each end the -x of a RoCE v2 GID with an address (ibv_devinfo -v), and ping the "
	  "remote one from this port's netdev (ping -I)" },
	{ "rdma-cm",
	  { "Unexpected CM event", "RDMA CM event error", "Received @ times ADDR ERROR",
	    "rdma resolve addr failed", "rdma resolve route failed" },
	  "rdma_cm found no path to the server, or the server rejected it",
	  "start the server first, also with -R, and give the address of its RDMA port, not of a "
	  "management one" },
	{ "memory",
	  { "Couldn't allocate MR", "Failed to create MR" },
	  "the buffer could not be registered with the NIC",
	  "raise the limit on locked memory (ulimit -l); for GPU memory, load the peer-memory "
	  "driver or use dma-buf" },
	{ "gpu",
	  { "Couldn't init GPU context", "DMA-BUF is not supported on this GPU" },
	  "the GPU's memory could not be used",
	  "check the GPU's number and driver, and try host memory first" },
	{ "queues",
	  { "Unable to create QP", "Failed to create QP", "Couldn't create CQ" },
	  "the NIC could not create the queues",
	  "try fewer QPs (-q), a smaller depth (-t) or no inline data (-I 0), and check ulimit -l "
	  "and that the NIC has this transport" },
	{ "post",
	  { "Couldn't post send", "Couldn't post recv" },
	  "the driver rejected a work request",
	  "look for an earlier error; try a smaller -t or -l, or --use_old_post_send" },
	{ "silence",
	  { "Did not get Message for @ Seconds" },
	  "messages stopped coming before all had arrived; UD and UC do not send lost ones again",
	  "use a duration (-D), and look for drops in both ports' counters (ethtool -S)" },
	{ "below-limit",
	  { "BW result is below bw limit", "Msg rate is below msg rate limit" },
	  "the test ran, but missed its --limit_bw or --limit_msgrate",
	  "check the limit's unit, then find what limits the rate: rocescope run HOST" },
	{ "cpu-frequency",
	  { "Can't produce a report" },
	  "perftest could not work out the CPU's frequency, by which it keeps time",
	  "give it -F, or set the performance governor" },
	{ "usage",
	  { "Parser function exited with Error" },
	  "perftest refused its options",
	  "read the line above this one in the log" },
};

static void quote(const char *at, struct rs_perftest_failure *failure)
{
	char *message = failure->message;
	size_t length = strnlen(at, sizeof(failure->message) - 1);

	memcpy(message, at, length);
	message[length] = '\0';
	for (length = strcspn(message, "\n"); length && message[length - 1] == ' ';)
		length--;
	message[length] = '\0';
}

/* "Failed status 12", or since 2025 "Failed status-transport retry counter exceeded (12)". */
static const char *find_status(const char *at)
{
	static const char *const phrases[] = { "Failed status", "Bad wc status",
					       "Poll send CQ error status", NULL };

	at = rs_skip_any(at, phrases, NULL);
	if (!at)
		return NULL;
	if (at[0] == '-' && isalpha(at[1]))
		for (at++; isalpha(*at) || *at == ' ';)
			at++;
	at += strspn(at, " -=(");
	return rs_skip_phrase(at, "@") && strspn(at, "0123456789") <= MAX_STATUS_DIGITS ? at : NULL;
}

const char *rs_perftest_read_failure(const char *at, struct rs_perftest_failure *failure)
{
	const char *end = find_status(at);

	if (end) {
		long status = strtol(end, NULL, 10);
		const struct rs_status_help *help = rs_explain_status(status);

		*failure = (struct rs_perftest_failure){ "completion", help->meaning, help->check,
							 .status = status };
	}
	for (size_t i = 0; i < RS_COUNT_OF(kinds) && !end; i++) {
		const struct kind *kind = &kinds[i];

		end = rs_skip_any(at, kind->phrases, NULL);
		if (end)
			*failure = (struct rs_perftest_failure){ kind->name, kind->meaning,
								 kind->check, .is_vague = i == 0 };
	}
	if (end)
		quote(at, failure);
	return end;
}

static json_t *entry_for(json_t *list, const struct rs_perftest_failure *failure)
{
	json_t *entry;
	size_t i;

	json_array_foreach(list, i, entry)
		if (rs_json_text_is(entry, "kind", failure->kind) &&
		    rs_json_get_integer(entry, "status") == failure->status)
			return entry;
	if (i == MAX_ENTRIES)
		return NULL;
	entry = json_pack("{ss s[] ss ss}", "kind", failure->kind, "messages", "meaning",
			  failure->meaning, "check", failure->check);
	if (failure->status) {
		json_object_set_new(entry, "status", json_integer(failure->status));
		json_object_set_new(entry, "status_name",
				    json_string(rs_explain_status(failure->status)->name));
		json_object_set_new(
			entry, "status_text",
			json_string(ibv_wc_status_str((enum ibv_wc_status)failure->status)));
	}
	return json_array_append_new(list, entry) ? NULL : entry;
}

void rs_perftest_list_failure(json_t *list, const struct rs_perftest_failure *failure)
{
	json_t *messages = json_object_get(entry_for(list, failure), "messages"), *message;
	size_t i;

	json_array_foreach(messages, i, message)
		if (strstr(json_string_value(message), failure->message))
			return;
	if (i < MAX_MESSAGES)
		json_array_append_new(messages, rs_json_text(failure->message));
}

void rs_perftest_add_failure(struct rs_perftest_log *log, const char *message,
			     struct rs_perftest_failure failure)
{
	quote(message, &failure);
	rs_perftest_list_failure(log->failures, &failure);
}
