#include "sim/scenario.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/embed.h"
#include "base/text.h"
#include "scenario_keys.h"

RS_EMBED(rs_clock_mismatch_json, "examples/clock-mismatch.json");
RS_EMBED(rs_standing_queue_json, "examples/standing-queue.json");
RS_EMBED(rs_healthy_json, "examples/healthy.json");
RS_EMBED(rs_healthy_noisy_json, "examples/healthy-noisy.json");
RS_EMBED(rs_incast_json, "examples/incast.json");
RS_EMBED(rs_periodic_cross_traffic_json, "examples/periodic-cross-traffic.json");
RS_EMBED(rs_slow_receiver_json, "examples/slow-receiver.json");
RS_EMBED(rs_queue_overflow_json, "examples/queue-overflow.json");
RS_EMBED(rs_tail_loss_json, "examples/tail-loss.json");
RS_EMBED(rs_bad_cable_json, "examples/bad-cable.json");
RS_EMBED(rs_out_of_buffers_json, "examples/out-of-buffers.json");
RS_EMBED(rs_host_stalls_json, "examples/host-stalls.json");
RS_EMBED(rs_forgotten_limit_json, "examples/forgotten-limit.json");
RS_EMBED(rs_limit_on_wrong_class_json, "examples/limit-on-wrong-class.json");
RS_EMBED(rs_narrow_pcie_json, "examples/narrow-pcie.json");
RS_EMBED(rs_small_window_json, "examples/small-window.json");
RS_EMBED(rs_delay_steering_json, "examples/delay-steering.json");

static const struct {
	const char *name, *text;
} built_in[] = {
	{ "clock-mismatch", rs_clock_mismatch_json },
	{ "standing-queue", rs_standing_queue_json },
	{ "healthy", rs_healthy_json },
	{ "healthy-noisy", rs_healthy_noisy_json },
	{ "incast", rs_incast_json },
	{ "periodic-cross-traffic", rs_periodic_cross_traffic_json },
	{ "slow-receiver", rs_slow_receiver_json },
	{ "queue-overflow", rs_queue_overflow_json },
	{ "tail-loss", rs_tail_loss_json },
	{ "bad-cable", rs_bad_cable_json },
	{ "out-of-buffers", rs_out_of_buffers_json },
	{ "host-stalls", rs_host_stalls_json },
	{ "forgotten-limit", rs_forgotten_limit_json },
	{ "limit-on-wrong-class", rs_limit_on_wrong_class_json },
	{ "narrow-pcie", rs_narrow_pcie_json },
	{ "small-window", rs_small_window_json },
	{ "delay-steering", rs_delay_steering_json },
};

enum { MAX_FILE_BYTES = 65536 };

static json_t *load_json(const char *name, struct rs_error *err)
{
	char names[512] = "", why[JSON_ERROR_TEXT_LENGTH];
	json_error_t problem;
	struct stat status;
	json_t *json;

	for (size_t i = 0; i < RS_COUNT_OF(built_in); i++) {
		if (strcasecmp(name, built_in[i].name) == 0) {
			json = json_loads(built_in[i].text, 0, NULL);
			if (!json)
				rs_out_of_memory(err);
			return json;
		}
		rs_append(names, sizeof(names), "%s%s", i ? ", " : "", built_in[i].name);
	}
	if (stat(name, &status) != 0 || !S_ISREG(status.st_mode) ||
	    status.st_size > MAX_FILE_BYTES) {
		rs_refuse(err, "give --sim one of those names, or the path of a scenario",
			  "%s is neither a built-in scenario (%s) nor a file of up to %d bytes",
			  name, names, MAX_FILE_BYTES);
		return NULL;
	}
	json = json_load_file(name, JSON_REJECT_DUPLICATES, &problem);
	if (json_is_object(json))
		return json;
	rs_copy_printable(why, sizeof(why), json ? "not an object" : problem.text);
	rs_refuse(err,
		  "a scenario is one JSON object, saved as UTF-8 without a byte order mark; "
		  "start from examples/clock-mismatch.json",
		  "%s, line %d: %s", name, json ? 1 : problem.line, why);
	json_decref(json);
	return NULL;
}

static int apply_changes(const char *changes, struct rs_scenario *scenario, struct rs_error *err)
{
	int ret = 0;

	for (const char *next = changes; !ret && next && *next; next += strspn(next, ", ")) {
		size_t length = strcspn(next, "=,");
		json_error_t end;
		json_t *value = NULL;
		char name[64];

		rs_copy_printable(name, length < sizeof(name) ? length + 1 : sizeof(name), next);
		if (next[length] == '=')
			value = json_loads(next + length + 1,
					   JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &end);
		if (!value)
			return rs_refuse(err, "write it as in --set sender_ppm=4,kmin_bytes=300000",
					 "--set gives no number for \"%s\"", name);
		ret = rs_scenario_set_key(name, value, scenario, err);
		json_decref(value);
		next += length + 1 + (size_t)end.position;
	}
	return ret;
}

int rs_scenario_load(const char *name, const char *changes, struct rs_scenario *scenario,
		     struct rs_error *err)
{
	json_t *json = load_json(name, err), *value;
	const char *key;
	int ret = 0;

	if (!json)
		return -err->code;
	*scenario = rs_default_scenario();
	json_object_foreach(json, key, value) {
		if (!ret)
			ret = rs_scenario_set_key(key, value, scenario, err);
	}
	json_decref(json);
	if (!ret)
		ret = apply_changes(changes, scenario, err);
	return ret ? ret : rs_scenario_check(scenario, err);
}
