#include "sim/scenario.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/embed.h"
#include "base/text.h"

RS_EMBED(rs_clock_mismatch_json, "examples/clock-mismatch.json");
RS_EMBED(rs_healthy_json, "examples/healthy.json");

static const struct {
	const char *name, *text;
} built_in[] = {
	{ "clock-mismatch", rs_clock_mismatch_json },
	{ "healthy", rs_healthy_json },
};

enum { MAX_FILE_BYTES = 65536 };

#define SENDER_PPM "sender_ppm"
#define MAX_PPM 1000
#define KEY(field, preset, least, most)                                                            \
	{                                                                                          \
#field, offsetof(struct rs_scenario, field), (preset), (least), (most)             \
	}

static const struct key {
	const char *name;
	size_t offset;
	double preset, least, most;
} keys[] = {
	KEY(duration_s, 60, 0.001, 3e7),
	KEY(link_gbps, 400, 0.01, 3200),
	KEY(mtu_bytes, 4096, 256, 4096),
	KEY(size_bytes, 65536, 1, 0x1p30),
	KEY(switch_ppm, 0, -MAX_PPM, MAX_PPM),
	KEY(receiver_ppm, 0, -MAX_PPM, MAX_PPM),
	KEY(kmin_bytes, 150e3, 0, 1e9),
	KEY(kmax_bytes, 1500e3, 0, 1e9),
	KEY(pmax, 1, 0.0001, 1),
	KEY(cnp_interval_us, 4, 1, 1e6),
	KEY(feedback_delay_us, 5, 0, 1000),
	KEY(first_cnp_share, 0.85, 0.01, 1),
	KEY(cut_period_us, 4, 1, 1e6),
	KEY(min_cut_share, 0.5, 0.01, 1),
	KEY(min_rate_mbps, 1, 0.001, 10),
	KEY(alpha_gain, 5.0 / 1024, 0.0001, 0.5),
	KEY(alpha_period_us, 1, 0.1, 1e6),
	KEY(increase_period_us, 300, 10, 1e6),
	KEY(fast_recovery_steps, 1, 0, 100),
	KEY(increase_mbps, 50, 0.1, 1e5),
	KEY(base_rtt_us, 5, 0.1, 1e5),
	KEY(rtt_noise_us, 0.4, 0, 1e4),
	KEY(wild_rtt_share, 0.02, 0, 1),
	KEY(wild_rtt_us, 20, 0, 1e5),
};

static int read_number(const struct key *key, const json_t *value, double *out,
		       struct rs_error *err)
{
	double number = json_number_value(value);

	if (!json_is_number(value) || number < key->least || number > key->most)
		return rs_refuse(err, "correct it; docs/simulator.md describes the keys",
				 "the scenario's %s must be a number from %g to %g", key->name,
				 key->least, key->most);
	*out = number;
	return 0;
}

/* One number for one sender, or a list with a number for each. */
static int read_senders(const json_t *value, struct rs_scenario *scenario, struct rs_error *err)
{
	static const struct key key = { SENDER_PPM, 0, 0, -MAX_PPM, MAX_PPM };
	bool list = json_is_array(value);
	int ret = 0;

	scenario->senders = list ? json_array_size(value) : 1;
	if (scenario->senders < 1 || scenario->senders > RS_MAX_SENDERS)
		return rs_refuse(err, "give one number for each sender",
				 "the scenario's " SENDER_PPM " must list 1 to %d senders",
				 RS_MAX_SENDERS);
	for (size_t i = 0; !ret && i < scenario->senders; i++)
		ret = read_number(&key, list ? json_array_get(value, i) : value,
				  &scenario->sender_ppm[i], err);
	return ret;
}

static int set_key(const char *name, const json_t *value, struct rs_scenario *scenario,
		   struct rs_error *err)
{
	char shown[64], known[512] = SENDER_PPM;

	if (strcasecmp(name, "description") == 0)
		return 0;
	if (strcasecmp(name, SENDER_PPM) == 0)
		return read_senders(value, scenario, err);
	for (size_t i = 0; i < RS_COUNT_OF(keys); i++) {
		if (strcasecmp(name, keys[i].name) == 0)
			return read_number(&keys[i], value,
					   (double *)((char *)scenario + keys[i].offset), err);
		rs_append(known, sizeof(known), ", %s", keys[i].name);
	}
	rs_copy_printable(shown, sizeof(shown), name);
	return rs_refuse(err, "correct its spelling, or remove it",
			 "a scenario has no key \"%s\"; its keys are %s", shown, known);
}

static json_t *load_json(const char *name, struct rs_error *err)
{
	char names[128] = "", why[JSON_ERROR_TEXT_LENGTH];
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
		ret = set_key(name, value, scenario, err);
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
	*scenario = (struct rs_scenario){ .senders = 1 };
	for (size_t i = 0; i < RS_COUNT_OF(keys); i++)
		*(double *)((char *)scenario + keys[i].offset) = keys[i].preset;
	json_object_foreach(json, key, value) {
		if (!ret)
			ret = set_key(key, value, scenario, err);
	}
	json_decref(json);
	if (!ret)
		ret = apply_changes(changes, scenario, err);
	if (!ret && scenario->kmax_bytes < scenario->kmin_bytes)
		ret = rs_refuse(err, "raise kmax_bytes",
				"the scenario's kmax_bytes is below kmin_bytes");
	return ret;
}

json_t *rs_scenario_to_json(const struct rs_scenario *scenario)
{
	json_t *json = json_object(), *senders = json_array();

	for (size_t i = 0; i < scenario->senders; i++)
		json_array_append_new(senders, json_real(scenario->sender_ppm[i]));
	json_object_set_new(json, SENDER_PPM, senders);
	for (size_t i = 0; i < RS_COUNT_OF(keys); i++)
		json_object_set_new(
			json, keys[i].name,
			json_real(*(const double *)((const char *)scenario + keys[i].offset)));
	return json;
}
