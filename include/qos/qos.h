/* A port's QoS settings, and the path that a ToS takes through them. docs/qos.md explains both. */
#pragma once

#include <jansson.h>
#include <net/if.h>
#include <stdint.h>

#include "sources/host_event.h"
#include "sources/source.h"

enum { RS_PRIORITIES = 8, RS_CLASSES = 8, RS_BUFFERS = 8, RS_DSCPS = 64 };
enum { RS_QOS_MAX_PARAMETERS = 128, RS_QOS_TEXT_SIZE = 320 };

/* Stands for any number here that could not be read. */
enum { RS_UNKNOWN = -1 };

enum { RS_DCBX_FIRMWARE, RS_DCBX_HOST };
enum { RS_TRUST_PCP, RS_TRUST_DSCP };
enum { RS_FROM_TOS_BITS, RS_FROM_VLAN_MAP };
enum { RS_TSA_STRICT, RS_TSA_CREDIT, RS_TSA_ETS, RS_TSA_VENDOR };

/* Each is read from another place, and can be hidden while the others show. */
enum rs_qos_part { RS_QOS_OVERRIDE, RS_QOS_DCB, RS_QOS_CONGESTION, RS_QOS_PARTS };

/* A plain value. Start from rs_qos_unknown(), not from zeros. All its text is printable. */
struct rs_qos {
	char netdev[IF_NAMESIZE]; /* The physical one; of a bond, the first. */

	int64_t tos_override; /* RS_UNKNOWN also if there is none. */
	int64_t tos_rules;    /* How many overrides there are for single addresses. */
	int64_t rdma_cm_tos;  /* What rdma_cm gives a connection that asks for none. */

	int64_t dcbx, trust;
	int64_t priority_from;		 /* irdma's rule. RS_UNKNOWN for any other driver. */
	int64_t dscp_priority[RS_DSCPS]; /* RS_UNKNOWN also for a DSCP without an entry. */
	int64_t priority_class[RS_PRIORITIES];
	int64_t pfc; /* A bit for each priority. */
	int64_t pfc_delay;
	int64_t tsa[RS_CLASSES], ets_percent[RS_CLASSES];
	int64_t maxrate_kbps[RS_CLASSES]; /* 0 for none. */
	int64_t priority_buffer[RS_PRIORITIES], buffer_bytes[RS_BUFFERS], total_buffer_bytes;
	char bond_mismatch[RS_QOS_TEXT_SIZE]; /* How another member differs; empty if none does. */

	char algorithm[32];		  /* "DCQCN", or "unknown" */
	int64_t ecn_sender, ecn_receiver; /* A bit for each priority. */
	size_t parameter_count;
	struct rs_qos_parameter {
		char name[48]; /* The vendor's. */
		int64_t value;
	} parameters[RS_QOS_MAX_PARAMETERS];

	struct rs_qos_gap {
		char why[RS_QOS_TEXT_SIZE]; /* Empty if the part was read. */
		char remedy[RS_QOS_TEXT_SIZE];
	} unseen[RS_QOS_PARTS];
};

struct rs_qos rs_qos_unknown(void);

/*
 * Never fails: what cannot be seen is unknown, with the reason. It waits as long as the driver
 * does; a monitor's first reading has a deadline. @port->device is "" for a netdev on its own.
 */
struct rs_qos rs_qos_read(const struct rs_source_port *port);

/* At most one warning, on what is hidden or wrong in DCB. @host is "this host", or a name. */
void rs_qos_warn(const struct rs_qos *qos, const char *host, const struct rs_notifier *notifier);

/* A new object. */
json_t *rs_qos_to_json(const struct rs_qos *qos);
/* Takes any JSON, or NULL. What is missing or out of range is unknown. */
struct rs_qos rs_qos_from_json(const json_t *json);

/* Where a QP with service level 0 sends. Each int may be RS_UNKNOWN. */
struct rs_qos_path {
	int asked_tos, tos; /* Before and after any override. */
	int dscp, priority, traffic_class;
	int pfc, ecn;	   /* 0 or 1 */
	double limit_gbps; /* Of that class. 0 for none, NAN if unknown. */
	bool by_pcp;	   /* The NIC ignores the DSCP. */
	bool assumed;	   /* The DSCP has no entry, so the priority is the usual default. */
	bool has_rules;	   /* An override for single addresses may apply. */
};

struct rs_qos_text {
	char text[RS_QOS_TEXT_SIZE];
};

/* @tos is from 0 to 255. */
struct rs_qos_path rs_qos_path(const struct rs_qos *qos, int tos);
/* Where the NIC trusts PCP, the service level is the priority. The above takes 0. */
struct rs_qos_path rs_qos_path_at_level(const struct rs_qos *qos, int tos, int service_level);
/* The part of a path from @priority on. */
struct rs_qos_path rs_qos_path_from_priority(const struct rs_qos *qos, int priority);
/* "ToS 106, DSCP 26, priority 3, class 3, PFC on, ECN on, no rate limit" */
struct rs_qos_text rs_qos_describe_path(const struct rs_qos_path *path);
/* A new object. */
json_t *rs_qos_path_to_json(const struct rs_qos_path *path);

struct rs_default_tos {
	int tos;
	char reason[128]; /* "priority 3 alone has PFC" */
};

/* @nccl_ib_tc is that variable's value, or NULL. A bad one is ignored, with a warning. */
struct rs_default_tos rs_qos_default_tos(const struct rs_qos *qos, const char *nccl_ib_tc,
					 const struct rs_notifier *notifier);

/* Follows a port's settings from a thread of its own. */
struct rs_qos_monitor;

/*
 * Copies @port, and always fills @first, within two seconds: what the driver has not answered by
 * then is unknown. NULL if there can be no thread, which the other calls accept.
 */
struct rs_qos_monitor *rs_qos_monitor_start(const struct rs_source_port *port,
					    struct rs_qos *first);
/* Hands over the oldest change, if there is one. Never waits for the driver. */
bool rs_qos_monitor_next(struct rs_qos_monitor *monitor, struct rs_host_event *change);
/* Frees @monitor. A thread that is stuck in the driver is left behind. */
void rs_qos_monitor_stop(struct rs_qos_monitor *monitor);
