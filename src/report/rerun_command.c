#include "report/rerun_command.h"

#include <stdarg.h>
#include <string.h>

#include "base/files.h"
#include "base/json.h"
#include "flow/settings.h"
#include "report/summary.h"

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.,:/=+%-"

enum {
	RUN = RS_RUN_AGAIN,
	LOADS = RUN | RS_AB,
	PEERS = LOADS | RS_DOCTOR,
	WATCH = 8,
};

/*
 * The options that a command copies from run.json. Of two rows for one flag, the first that has a
 * value counts. --force is decided anew for each run, and --no-probe and --no-counters would defeat
 * its purpose.
 */
static const struct setting {
	const char *flag;
	const char *object, *key; /* The object "local" is under "hosts". */
	const char *usual;	  /* The value that needs no flag, or NULL. */
	unsigned subcommands;
} settings[] = {
	{ "-p", "options", "tcp_port", "18525", PEERS },
	{ "--token-file", "options", "token_file", NULL, PEERS },
	{ "-d", "local", "device", NULL, PEERS | WATCH },
	{ "-i", "options", "port", NULL, PEERS },
	{ "-i", "local", "port", "1", PEERS | WATCH },
	{ "-x", "options", "gid_index", NULL, PEERS },
	{ "--remote-dev", "options", "remote_dev", NULL, PEERS },
	{ "--sysfs", "options", "sysfs", NULL, LOADS },
	{ "-c", "settings", "transport", "RC", RUN },
	{ "--op", "settings", "op", "write", RUN },
	{ "-b", "settings", "both_ways", NULL, RUN },
	{ "-s", "settings", "size_bytes", "65536", LOADS },
	{ "-q", "settings", "qps", "1", LOADS },
	{ "-t", "options", "depth", NULL, LOADS },
	{ "-r", "settings", "receive_depth", NULL, RUN },
	{ "-l", "settings", "post_list", NULL, RUN },
	{ "-o", "settings", "reads", "16", RUN },
	{ "-I", "settings", "inline_bytes", NULL, RUN },
	{ "--threads", "settings", "threads", NULL, RUN },
	{ "-m", "settings", "mtu_bytes", "4096", LOADS },
	{ "-u", "settings", "ack_timeout", "14", LOADS },
	{ "--tos", "options", "tos", NULL, LOADS },
	{ "--tos", "settings", "tos", "0", LOADS },
	{ "-S", "settings", "service_level", NULL, RUN },
	{ "--flow-label", "settings", "flow_label", NULL, RUN },
	{ "--dlid", "options", "dlid", NULL, RUN },
	{ "-R", "settings", "rdma_cm", NULL, RUN },
	{ "--no-ece", "settings", "no_ece", NULL, LOADS },
	{ "--gpu", "settings", "gpu", NULL, LOADS },
	{ "--remote-memory", "settings", "remote_memory", NULL, LOADS },
	{ "--no-pin", "options", "unpinned", NULL, RUN },
	{ "--rate", "settings", "rate_gbps", NULL, RUN },
	{ "--reconnect", "settings", "reconnect", NULL, RUN },
	{ "--interval", "options", "interval_s", NULL, LOADS },
	{ "-n", "settings", "messages", NULL, RUN },
	{ "-D", "settings", "duration_s", NULL, RUN | WATCH },
};

/* A scenario's keys that have a flag, which takes whole numbers within a narrower range. */
static const struct {
	const char *flag, *key;
	double min, max;
} scenario_flags[] = {
	{ "-s", "size_bytes", 1, RS_MAX_SIZE_BYTES },
	{ "-q", "qps", 1, RS_MAX_QPS },
	{ "-t", "depth", 1, RS_MAX_DEPTH },
	{ "--tos", "tos", 0, RS_MAX_TOS },
};

void rs_add_word(struct rs_command *command, const char *word)
{
	char clean[sizeof(command->text)];

	rs_copy_printable(clean, sizeof(clean), word);
	if (clean[0] && !clean[strspn(clean, PLAIN_CHARACTERS)]) {
		RS_SAY(*command, " %s", clean);
		return;
	}
	RS_SAY(*command, " '");
	for (const char *at = clean; *at; at++)
		RS_SAY(*command, *at == '\'' ? "%c\\''" : "%c", *at);
	RS_SAY(*command, "'");
}

/* @value is a string, a number or a list of numbers; anything else adds nothing. */
static void say_value(struct rs_command *text, const json_t *value)
{
	size_t count = json_array_size(value);

	if (json_is_string(value))
		RS_SAY(*text, "%s", json_string_value(value));
	else if (json_is_number(value))
		RS_SAY(*text, "%.15g", json_number_value(value));
	for (size_t i = 0; i < count; i++)
		RS_SAY(*text, "%s%.15g%s", i ? "," : "[",
		       json_number_value(json_array_get(value, i)), i + 1 < count ? "" : "]");
}

static bool has_flag(const char *options, const char *flag)
{
	size_t length = strlen(flag);

	for (const char *at = options; (at = strstr(at, flag)); at++)
		if ((at == options || at[-1] == ' ') && (!at[length] || at[length] == ' '))
			return true;
	return false;
}

static void add_option(struct rs_command *command, const char *own, const char *flag,
		       const json_t *value, const char *usual)
{
	struct rs_command text = { "" };

	say_value(&text, value);
	if (has_flag(own, flag) || has_flag(command->text, flag) ||
	    !(text.text[0] || json_is_true(value)) || (usual && strcmp(text.text, usual) == 0))
		return;
	RS_SAY(*command, " %s", flag);
	if (text.text[0])
		rs_add_word(command, text.text);
}

static bool has_row(const char *key)
{
	for (size_t i = 0; i < RS_COUNT_OF(settings); i++)
		if (strcmp(settings[i].key, key) == 0)
			return true;
	return false;
}

static void add_settings(struct rs_command *command, const struct rs_run *run, unsigned subcommand,
			 const char *own)
{
	for (const struct setting *row = settings; row < settings + RS_COUNT_OF(settings); row++) {
		const json_t *object = strcmp(row->object, "local") == 0
					       ? rs_run_host(run, "local")
					       : json_object_get(run->manifest, row->object);

		/* A step that sets the time must not be cut short by a count of messages. */
		if ((row->subcommands & subcommand) &&
		    !(strcmp(row->flag, "-n") == 0 && has_flag(own, "-D")))
			add_option(command, own, row->flag, json_object_get(object, row->key),
				   row->usual);
	}
	/* A flow setting needs a row above only for a short flag, or for other commands than run.
	 */
	for (const struct rs_flow_setting *row = rs_flow_settings; row->key; row++)
		if ((subcommand & RUN) && row->option && !has_row(row->key))
			add_option(command, own, rs_path("--%s", row->option).text,
				   json_object_get(json_object_get(run->manifest, "settings"),
						   row->key),
				   row->preset);
}

/* Takes over @changes, the keys in which the scenario is to differ from the one that is named. */
static void add_simulation(struct rs_command *command, const struct rs_run *run,
			   enum rs_subcommand subcommand, const char *own, json_t *changes)
{
	const json_t *simulation = json_object_get(run->manifest, "simulation");
	const json_t *recorded = json_object_get(run->manifest, "settings");
	struct rs_command set = { "" };
	const char *key;
	json_t *value;

	RS_SAY(*command, "rocescope %s", subcommand == RS_AB ? "ab" : "run");
	add_option(command, own, "--sim", json_object_get(simulation, "name"), NULL);
	for (size_t i = 0; i < RS_COUNT_OF(scenario_flags); i++) {
		double number = rs_json_get_figure(changes, scenario_flags[i].key);

		if (number != floor(number) || number < scenario_flags[i].min ||
		    number > scenario_flags[i].max)
			continue;
		add_option(command, own, scenario_flags[i].flag,
			   json_object_get(changes, scenario_flags[i].key), NULL);
		json_object_del(changes, scenario_flags[i].key);
	}
	if (subcommand != RS_AB)
		add_option(command, own, "-D", json_object_get(changes, "duration_s"), NULL);
	json_object_del(changes, "duration_s");
	json_object_foreach(changes, key, value) {
		RS_SAY(set, "%s%s=", set.text[0] ? "," : "", key);
		say_value(&set, value);
	}
	if (set.text[0]) {
		RS_SAY(*command, " --set");
		rs_add_word(command, set.text);
	}
	add_option(command, own, "--seed", json_object_get(simulation, "seed"), "1");
	add_option(command, own, "--interval", json_object_get(recorded, "interval_s"), "0.01");
	json_decref(changes);
}

bool rs_can_simulate_again(const struct rs_run *run)
{
	return rs_json_get_text(json_object_get(run->manifest, "simulation"), "name")[0];
}

/* A new object. */
static json_t *changes_of(const struct rs_run *run)
{
	json_t *changes = json_object();

	json_object_update(
		changes, json_object_get(json_object_get(run->manifest, "simulation"), "changes"));
	return changes;
}

struct rs_command rs_command_for(const struct rs_run *run, enum rs_subcommand subcommand,
				 const char *format, ...)
{
	const char *host =
		rs_json_get_word(json_object_get(run->manifest, "settings"), "host", NULL);
	bool watch = subcommand == RS_RUN_AGAIN && rs_run_is(run, "watch");
	struct rs_command command = { "" };
	struct rs_line own;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(own.text, sizeof(own.text), format, arguments);
	va_end(arguments);
	if (subcommand != RS_DOCTOR && rs_can_simulate_again(run)) {
		add_simulation(&command, run, subcommand, own.text, changes_of(run));
	} else {
		if (subcommand == RS_DOCTOR)
			RS_SAY(command, "rocescope doctor%s%s", host ? " " : "", host ? host : "");
		else if (watch)
			RS_SAY(command, "rocescope watch");
		else
			RS_SAY(command, "rocescope %s %s", subcommand == RS_AB ? "ab" : "run",
			       host ? host : "HOST");
		add_settings(&command, run, watch ? WATCH : subcommand, own.text);
	}
	RS_SAY(command, "%s%s", own.text[0] ? " " : "", own.text);
	return command;
}

struct rs_command rs_simulation_with(const struct rs_run *run, const char *changes)
{
	const json_t *scenario =
		json_object_get(json_object_get(run->manifest, "simulation"), "scenario");
	json_t *all = changes_of(run), *more = json_loads(changes, JSON_DECODE_INT_AS_REAL, NULL);
	struct rs_command command = { "" };
	const char *key;
	json_t *value;

	json_object_foreach(more, key, value)
		if (!json_equal(value, json_object_get(scenario, key)))
			json_object_set(all, key, value);
	json_decref(more);
	add_simulation(&command, run, RS_RUN_AGAIN, "", all);
	return command;
}
