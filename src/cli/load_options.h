/* The options of the commands that load a link, or the simulator in its place. */
#pragma once

#include "commands.h"
#include "control/protocol.h"
#include "control/token.h"
#include "flow/settings.h"
#include "run/session.h"
#include "sim/simulate.h"

/* The first member of a command's own configuration, so that one table of offsets serves all. */
struct rs_load_config {
	struct rs_session_config session;
	const char *remote_dev, *scenario_name, *changes;
	const char *op, *transport, *dlid, *gpu, *remote_memory;
	struct rs_token_options token;
	int64_t seed;
	bool json, no_probe, all_sizes;
	struct rs_perftest_output *extras; /* For the report on a sweep; NULL for none. */

	char remote_device[RS_DEVICE_NAME_SIZE];
	struct rs_scenario scenario, named_scenario; /* The latter without --set, -s and so on. */
};

#define LOAD_AT(field) offsetof(struct rs_load_config, field)

/* clang-format off */
#define RS_LOAD_CONFIG_INIT ((struct rs_load_config){ .session = { \
	.local = { .port = RS_ANY, .gid_index = RS_ANY }, \
	.remote = { .port = RS_ANY, .gid_index = RS_ANY }, \
	.flow.tos = RS_ANY } })

/* A flow setting's row as an option's. A choice is kept as text until rs_finish_load_config(). */
#define RS_SETTING_OPTION(...) RS_SETTING_ROW(__VA_ARGS__),
#define RS_SETTING_ROW(field, kind, name, letter, argument, min, max, preset, help, ...) \
	{ name, letter, RS_##kind##_AT(field), argument, help, min, max, preset, NULL }
#define RS_CHOICE_AT(field) RS_OPTION_TEXT, LOAD_AT(field)
#define RS_GPU_AT(field) RS_OPTION_TEXT, LOAD_AT(field)
#define RS_FLAG_AT(field) RS_OPTION_FLAG, LOAD_AT(session.flow.field)
#define RS_INTEGER_AT(field) RS_OPTION_INTEGER, LOAD_AT(session.flow.field)
#define RS_SIZE_AT(field) RS_OPTION_SIZE, LOAD_AT(session.flow.field)
#define RS_RATE_AT(field) RS_OPTION_RATE, LOAD_AT(session.flow.field)

/* What the load is made of. `ab` has none of these: its limits are for a plain WRITE. */
#define RS_FLOW_OPTIONS \
	{ .heading = "Traffic" }, \
	RS_OPERATION_SETTINGS(RS_SETTING_OPTION) \
	RS_REQUEST_SETTINGS(RS_SETTING_OPTION) \
	{ "reconnect", 0, RS_OPTION_FLAG, LOAD_AT(session.reconnect), \
	  .help = "record a lost link or server as an outage, and go on" }, \
	RS_PATH_OPTIONS

#define RS_PACING_OPTIONS RS_PACING_SETTINGS(RS_SETTING_ROW)

/* The network path, and where the threads and buffers are placed. */
#define RS_PATH_OPTIONS \
	{ .heading = "Path and memory" }, \
	RS_MEMORY_SETTINGS(RS_SETTING_OPTION) \
	RS_PATH_SETTINGS(RS_SETTING_OPTION) \
	{ "dlid", 0, RS_OPTION_TEXT, LOAD_AT(dlid), "LID|all", \
	  .help = "InfiniBand with LMC: one of the remote port's LIDs, or a QP on each" }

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
	RS_QP_SETTINGS(RS_SETTING_OPTION) \
	{ "force", 0, RS_OPTION_FLAG, LOAD_AT(session.force), \
	  .help = "load a port even if others use it" }, \
	{ .heading = "Path and memory" }, \
	RS_GPU_SETTINGS(RS_SETTING_OPTION) \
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
	RS_SIZE_SETTINGS(RS_SETTING_OPTION) \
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

/* After parsing: checks the options against each other, and reads any scenario. */
int rs_finish_load_config(const struct rs_syntax *syntax, const struct rs_arguments *arguments,
			  struct rs_load_config *config, struct rs_error *err);

/* `run -a`, and `run -d all` or a list. Both need a folder and the flag that stops them. */
int rs_run_sweep(const struct rs_load_config *load, struct rs_thresholds thresholds,
		 struct rs_error *err);
int rs_run_rails(const struct rs_load_config *load, struct rs_thresholds thresholds,
		 struct rs_error *err);

/* Borrows @config. */
struct rs_simulation rs_simulation_of(const struct rs_load_config *config);
