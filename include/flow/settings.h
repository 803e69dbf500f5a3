/*
 * Every setting of a flow, declared once. A row gives the command-line option, the key in the
 * "setup" message and the key in run.json. A new setting is a field of struct rs_flow and a row.
 * Raise RS_PROTOCOL_VERSION with it if the server must act on it.
 */
#pragma once

#include <jansson.h>

#include "base/units.h"
#include "flow/flow.h"

/*
 * ROW(field and key, kind, option, letter, argument, min, max, preset, help, saved, others...)
 * The groups exist because not every command takes every option.
 */
/* clang-format off */
#define RS_OPERATION_SETTINGS(ROW) \
	ROW(op, CHOICE, "op", 0, "write|read|send", 0, RS_OPS - 1, NULL, \
	    "the operation [write, and on UD send]", \
	    RS_SAVE_ALWAYS, .names = rs_op_names, .simulated = true) \
	ROW(transport, CHOICE, "connection", 'c', "RC|UC|UD", 0, RS_TRANSPORTS - 1, NULL, \
	    "the transport [RC]", \
	    RS_SAVE_ALWAYS, .names = rs_transport_names, .simulated = true) \
	ROW(both_ways, FLAG, "bidirectional", 'b', NULL, 0, 1, NULL, \
	    "load both directions at once, and measure each", RS_SAVE_IF_SET, .simulated = true) \
	ROW(messages, INTEGER, "iters", 'n', "N", 1, RS_MAX_MESSAGES, NULL, \
	    "end after this many messages on each QP", RS_SAVE_IF_SET, .simulated = true) \
	ROW(threads, INTEGER, "threads", 0, "N", 1, RS_MAX_THREADS, "1", \
	    "share the QPs among this many threads", RS_SAVE_IF_SET) \
	ROW(receive_depth, INTEGER, "rx-depth", 'r', "N", 1, RS_MAX_DEPTH, NULL, \
	    "receives kept posted on each QP [chosen from -t and -q]", RS_SAVE_IF_SET) \
	ROW(post_list, INTEGER, "post-list", 'l', "N", 1, RS_MAX_POST_LIST, NULL, \
	    "messages posted, and signalled, as one [chosen from -s]", RS_SAVE_IF_SET)

#define RS_SIZE_SETTINGS(ROW) \
	ROW(size_bytes, SIZE, "size", 's', "BYTES", 1, RS_MAX_SIZE_BYTES, NULL, \
	    "size of a message [65536, and on UD the MTU]", \
	    RS_SAVE_ALWAYS, .simulated = true) \
	ROW(qps, INTEGER, "qp", 'q', "N", 1, RS_MAX_QPS, "1", \
	    "number of QPs", RS_SAVE_ALWAYS, .simulated = true) \
	ROW(depth, INTEGER, "tx-depth", 't', "N", 1, RS_MAX_DEPTH, NULL, \
	    "messages kept posted on each QP [2 to 3 ms of work]", \
	    RS_SAVE_ALWAYS, .simulated = true)

#define RS_PACING_SETTINGS(ROW) \
	ROW(rate_bps, RATE, "rate", 0, "GBPS", 1000, RS_MAX_FLOW_BPS, NULL, \
	    "pace each flow at this rate of payload", RS_SAVE_NEVER, .simulated = true)

#define RS_QP_SETTINGS(ROW) \
	ROW(ack_timeout, INTEGER, "qp-timeout", 'u', "N", 0, RS_MAX_ACK_TIMEOUT, "14", \
	    "ACK timeout, 4.096 us x 2^N; 0 is none", RS_SAVE_ALWAYS) \
	ROW(mtu_bytes, SIZE, "mtu", 'm', "BYTES", RS_MIN_MTU_BYTES, RS_MAX_MTU_BYTES, NULL, \
	    "RDMA MTU [the largest that both ports have]", \
	    RS_SAVE_ALWAYS, .simulated = true) \
	ROW(tos, INTEGER, "tos", 0, "N", 0, RS_MAX_TOS, NULL, \
	    "ToS byte: DSCP x 4, plus 2 for ECN [the host's own]", \
	    RS_SAVE_ALWAYS, .simulated = true) \
	ROW(no_ece, FLAG, "no-ece", 0, NULL, 0, 1, NULL, \
	    "negotiate no ECE options, such as selective repeat", RS_SAVE_IF_SET)

#define RS_PATH_SETTINGS(ROW) \
	ROW(rdma_cm, FLAG, "rdma-cm", 'R', NULL, 0, 1, NULL, \
	    "connect the QPs through rdma_cm", RS_SAVE_IF_SET) \
	ROW(service_level, INTEGER, "sl", 'S', "N", 0, RS_MAX_SERVICE_LEVEL, "0", \
	    "service level", RS_SAVE_IF_SET) \
	ROW(flow_label, INTEGER, "flow-label", 0, "N", 1, RS_MAX_FLOW_LABEL, NULL, \
	    "flow label of the first QP, plus 1 for each next; it picks the ECMP path", \
	    RS_SAVE_IF_SET, .simulated = true)

#define RS_MEMORY_SETTINGS(ROW) \
	ROW(huge_pages, FLAG, "hugepages", 0, NULL, 0, 1, NULL, \
	    "take both ends' buffers from huge pages", RS_SAVE_IF_SET) \
	ROW(unpinned, FLAG, "no-pin", 0, NULL, 0, 1, NULL, \
	    "do not keep threads and buffers on the NIC's NUMA node", RS_SAVE_NEVER)

/* These have no option of their own: they follow from other options and from the ports. */
#define RS_DERIVED_SETTINGS(ROW) \
	ROW(probe, FLAG, NULL, 0, NULL, 0, 1, NULL, NULL, RS_SAVE_ALWAYS) \
	ROW(load_us, INTEGER, NULL, 0, NULL, 1, RS_MAX_PAUSE_US, NULL, NULL, RS_SAVE_IF_SET) \
	ROW(pause_us, INTEGER, NULL, 0, NULL, 1, RS_MAX_PAUSE_US, NULL, NULL, RS_SAVE_IF_SET) \
	ROW(routed, FLAG, NULL, 0, NULL, 0, 1, NULL, NULL, RS_SAVE_IF_SET) \
	ROW(auto_depth, FLAG, NULL, 0, NULL, 0, 1, NULL, NULL, RS_SAVE_NEVER) \
	ROW(path, INTEGER, NULL, 0, NULL, RS_ALL_PATHS, (1 << RS_MAX_LMC) - 1, NULL, NULL, RS_SAVE_NEVER)

#define RS_ALL_SETTINGS(ROW) \
	RS_OPERATION_SETTINGS(ROW) RS_SIZE_SETTINGS(ROW) RS_PACING_SETTINGS(ROW) RS_QP_SETTINGS(ROW) \
	RS_PATH_SETTINGS(ROW) RS_MEMORY_SETTINGS(ROW) RS_DERIVED_SETTINGS(ROW)
/* clang-format on */

enum rs_flow_setting_kind {
	RS_FLOW_FLAG,	 /* bool */
	RS_FLOW_CHOICE,	 /* An enum. */
	RS_FLOW_INTEGER, /* int64_t, as the next two are */
	RS_FLOW_SIZE,
	RS_FLOW_RATE,
};

/* Whether run.json's "settings" has it. IF_SET: unless it is 0 or its preset. */
enum rs_flow_setting_saved { RS_SAVE_NEVER, RS_SAVE_IF_SET, RS_SAVE_ALWAYS };

struct rs_flow_setting {
	const char *key, *option, *preset;
	size_t offset;
	int64_t min, max; /* Unless it is always saved, 0 is valid too, and means not set. */
	enum rs_flow_setting_kind kind;
	enum rs_flow_setting_saved saved;
	const char *const *names; /* A choice's, by value. */
	bool simulated;		  /* The simulator follows it, or refuses it. */
};

/* Ends with an empty row. */
extern const struct rs_flow_setting rs_flow_settings[];

/* By key or by option. NULL if there is none. */
const struct rs_flow_setting *rs_flow_setting_named(const char *name);

int64_t rs_flow_setting_get(const struct rs_flow_setting *setting, const struct rs_flow *flow);
void rs_flow_setting_set(const struct rs_flow_setting *setting, struct rs_flow *flow,
			 int64_t value);

/* As typed; a flag is "on" or "off". False, with @flow unchanged, if it is not a valid value. */
bool rs_flow_setting_parse(const struct rs_flow_setting *setting, const char *text,
			   struct rs_flow *flow);
/* Text that rs_flow_setting_parse() takes. */
struct rs_quantity rs_flow_setting_format(const struct rs_flow_setting *setting,
					  const struct rs_flow *flow);

/* New objects: with every setting, and with those for run.json. */
json_t *rs_flow_to_json(const struct rs_flow *flow);
json_t *rs_flow_saved_settings(const struct rs_flow *flow);
