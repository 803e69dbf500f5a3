/* The options of the commands that load a link, or the simulator in its place. */
#ifndef RS_CLI_LOAD_OPTIONS_H
#define RS_CLI_LOAD_OPTIONS_H

#include "commands.h"
#include "control/protocol.h"
#include "control/token.h"
#include "run/session.h"
#include "sim/simulate.h"

/* The first member of a command's own configuration, so that one table of offsets serves all. */
struct rs_load_config {
	struct rs_session_config session;
	const char *remote_dev, *scenario_name, *changes;
	const char *op, *transport, *dlid;
	struct rs_token_options token;
	int64_t seed;
	bool json, no_probe, all_sizes;

	char remote_device[RS_DEVICE_NAME_SIZE];
	struct rs_scenario scenario, named_scenario; /* The latter without --set, -s and so on. */
};

#define LOAD_AT(field) offsetof(struct rs_load_config, field)

/* clang-format off */
#define RS_LOAD_CONFIG_INIT ((struct rs_load_config){ .session = { \
	.local = { .port = RS_ANY, .gid_index = RS_ANY }, \
	.remote = { .port = RS_ANY, .gid_index = RS_ANY }, \
	.flow.tos = RS_ANY } })

/* What the load is made of. `ab` has none of these: its limits are for a plain WRITE. */
#define RS_FLOW_OPTIONS \
	{ .heading = "Traffic" }, \
	{ "op", 0, RS_OPTION_TEXT, LOAD_AT(op), "write|read|send", \
	  .help = "the operation [write, and on UD send]" }, \
	{ "connection", 'c', RS_OPTION_TEXT, LOAD_AT(transport), "RC|UC|UD", \
	  .help = "the transport [RC]" }, \
	{ "bidirectional", 'b', RS_OPTION_FLAG, LOAD_AT(session.flow.both_ways), \
	  .help = "load both directions at once, and measure each" }, \
	{ "iters", 'n', RS_OPTION_INTEGER, LOAD_AT(session.flow.messages), "N", \
	  "end after this many messages on each QP", .min = 1, .max = RS_MAX_MESSAGES }, \
	{ "threads", 0, RS_OPTION_INTEGER, LOAD_AT(session.flow.threads), "N", \
	  "share the QPs among this many threads", 1, RS_MAX_THREADS, .preset = "1" }, \
	{ "rx-depth", 'r', RS_OPTION_INTEGER, LOAD_AT(session.flow.receive_depth), "N", \
	  "receives kept posted on each QP [chosen from -t and -q]", .min = 1, .max = RS_MAX_DEPTH }, \
	{ "post-list", 'l', RS_OPTION_INTEGER, LOAD_AT(session.flow.post_list), "N", \
	  "messages posted, and signalled, as one [chosen from -s]", .min = 1, .max = RS_MAX_POST_LIST }, \
	{ "reconnect", 0, RS_OPTION_FLAG, LOAD_AT(session.reconnect), \
	  .help = "record a lost link or server as an outage, and go on" }, \
	RS_PATH_OPTIONS

/* How the ends find each other, and where their threads and memory lie. */
#define RS_PATH_OPTIONS \
	{ .heading = "Path and memory" }, \
	{ "rdma-cm", 'R', RS_OPTION_FLAG, LOAD_AT(session.flow.rdma_cm), \
	  .help = "connect the QPs through rdma_cm" }, \
	{ "sl", 'S', RS_OPTION_INTEGER, LOAD_AT(session.flow.service_level), "N", \
	  "service level", 0, RS_MAX_SERVICE_LEVEL, .preset = "0" }, \
	{ "flow-label", 0, RS_OPTION_INTEGER, LOAD_AT(session.flow.flow_label), "N", \
	  "the first QP's label, plus 1 for each further QP; it picks the ECMP path", .min = 1, .max = RS_MAX_FLOW_LABEL }, \
	{ "dlid", 0, RS_OPTION_TEXT, LOAD_AT(dlid), "LID|all", \
	  .help = "InfiniBand with LMC: one of the remote port's LIDs, or a QP on each" }, \
	{ "hugepages", 0, RS_OPTION_FLAG, LOAD_AT(session.flow.huge_pages), \
	  .help = "take both ends' buffers from huge pages" }, \
	{ "no-pin", 0, RS_OPTION_FLAG, LOAD_AT(session.flow.unpinned), \
	  .help = "do not keep threads and buffers on the NIC's NUMA node" }

/* The two ports, the connection and the folder. */
#define RS_LINK_OPTIONS \
	{ .heading = "Output" }, \
	{ "out", 0, RS_OPTION_TEXT, LOAD_AT(session.folder), "DIR", \
	  .help = "where to record [rocescope-DATE-TIME]" }, \
	{ "json", 0, RS_OPTION_FLAG, LOAD_AT(json), .help = "print the report as JSON" }, \
	{ .heading = "Devices and connection" }, \
	{ "ib-dev", 'd', RS_OPTION_TEXT, LOAD_AT(session.local.device), "DEVICE", \
	  .help = "this host's RDMA device; needed if it has several" }, \
	{ "ib-port", 'i', RS_OPTION_INTEGER, LOAD_AT(session.local.port), "N", "the device's port", .min = 1, .max = UINT8_MAX }, \
	{ "gid-index", 'x', RS_OPTION_INTEGER, LOAD_AT(session.local.gid_index), "N", \
	  "the port's GID [the RoCE v2 GID that matches the remote host]", .min = 0, .max = UINT8_MAX }, \
	{ "remote-dev", 0, RS_OPTION_TEXT, LOAD_AT(remote_dev), "DEV[/N]", \
	  .help = "the remote device [paired by subnet, then by name]" }, \
	{ "port", 'p', RS_OPTION_INTEGER, LOAD_AT(session.tcp_port), "N", "the server's TCP port", 1, \
	  UINT16_MAX, .preset = RS_DEFAULT_PORT }, \
	{ "token-file", 0, RS_OPTION_TEXT, LOAD_AT(token.file), "FILE", \
	  .help = "the server's token [$" RS_TOKEN_VARIABLE ", or ~/.config/rocescope/token]" }, \
	{ "no-token", 0, RS_OPTION_FLAG, LOAD_AT(token.none), .help = "use no token; a fleet then admits anyone" }, \
	{ "qp-timeout", 'u', RS_OPTION_INTEGER, LOAD_AT(session.flow.ack_timeout), "N", \
	  "ACK timeout, 4.096 us x 2^N; 0 is none", 0, RS_MAX_ACK_TIMEOUT, .preset = "14" }, \
	{ "mtu", 'm', RS_OPTION_SIZE, LOAD_AT(session.flow.mtu_bytes), "BYTES", \
	  "RDMA MTU [the largest that both ports have]", .min = RS_MIN_MTU_BYTES, \
	  .max = RS_MAX_MTU_BYTES }, \
	{ "tos", 0, RS_OPTION_INTEGER, LOAD_AT(session.flow.tos), "N", \
	  "ToS byte: DSCP x 4, plus 2 for ECN [the host's own]", .min = 0, .max = RS_MAX_TOS }, \
	{ "no-ece", 0, RS_OPTION_FLAG, LOAD_AT(session.flow.no_ece), \
	  .help = "negotiate no ECE options, such as selective repeat" }, \
	{ "force", 0, RS_OPTION_FLAG, LOAD_AT(session.force), \
	  .help = "load a port even if others use it" }, \
	{ .heading = "Recording" }, \
	{ "sysfs", 0, RS_OPTION_TEXT, LOAD_AT(session.sysfs), "ROOT", \
	  .help = "read counters from this tree, not from /sys and netlink" }, \
	{ "no-counters", 0, RS_OPTION_FLAG, LOAD_AT(session.no_counters), \
	  .help = "read no counters on either host" }

#define RS_LOAD_OPTIONS \
	RS_LINK_OPTIONS, \
	{ "interval", 0, RS_OPTION_DURATION, LOAD_AT(session.interval_ns), "TIME", \
	  "length of a row [10ms, or more on a slow link]", \
	  .min = RS_MIN_INTERVAL_NS, .max = RS_MAX_INTERVAL_NS }, \
	{ .heading = "Traffic" }, \
	{ "size", 's', RS_OPTION_SIZE, LOAD_AT(session.flow.size_bytes), "BYTES", "size of a message [65536, and on UD the MTU]", .min = 1, \
	  .max = RS_MAX_SIZE_BYTES }, \
	{ "qp", 'q', RS_OPTION_INTEGER, LOAD_AT(session.flow.qps), "N", "number of QPs", 1, RS_MAX_QPS, \
	  .preset = "1" }, \
	{ "tx-depth", 't', RS_OPTION_INTEGER, LOAD_AT(session.flow.depth), "N", \
	  "messages kept posted on each QP [2 to 3 ms of work]", .min = 1, .max = RS_MAX_DEPTH }, \
	{ "no-probe", 0, RS_OPTION_FLAG, LOAD_AT(no_probe), \
	  .help = "measure no round-trip time: send nothing but the load" }

#define RS_SIMULATOR_OPTIONS \
	{ .heading = "Simulator" }, \
	{ "sim", 0, RS_OPTION_TEXT, LOAD_AT(scenario_name), "NAME|FILE", \
	  .help = "run the simulator instead: a scenario such as clock-mismatch, or a file" }, \
	{ "set", 0, RS_OPTION_TEXT, LOAD_AT(changes), "KEY=N,...", \
	  .help = "change the scenario, as in sender_ppm=4" }, \
	{ "seed", 0, RS_OPTION_INTEGER, LOAD_AT(seed), "N", "the seed of the simulator, and of the order of rounds", 0, INT64_MAX, .preset = "1" }
/* clang-format on */

/* After the parse: checks the options against each other, and reads the scenario if there is one.
 */
int rs_settle_load_config(const struct rs_syntax *syntax, const struct rs_arguments *arguments,
			  struct rs_load_config *config, struct rs_error *err);

/* `run -a`, and `run -d all` or a list. Both need a folder and the flag that stops them. */
int rs_run_sweep(const struct rs_load_config *load, struct rs_thresholds thresholds,
		 struct rs_error *err);
int rs_run_rails(const struct rs_load_config *load, struct rs_thresholds thresholds,
		 struct rs_error *err);

/* Borrows @config. */
struct rs_simulation rs_simulation_of(const struct rs_load_config *config);

#endif
