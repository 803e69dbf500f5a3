#include "sim/scenario.h"

#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/embed.h"
#include "base/text.h"
#include "base/units.h"
#include "scenario_keys.h"

/* clang-format off */
#define SCENARIOS(X) \
	X(clock_mismatch, "clock-mismatch") \
	X(standing_queue, "standing-queue") \
	X(healthy, "healthy") \
	X(healthy_noisy, "healthy-noisy") \
	X(incast, "incast") \
	X(periodic_cross_traffic, "periodic-cross-traffic") \
	X(ecmp_collision, "ecmp-collision") \
	X(slow_hop, "slow-hop") \
	X(slow_receiver, "slow-receiver") \
	X(queue_overflow, "queue-overflow") \
	X(tail_loss, "tail-loss") \
	X(bad_cable, "bad-cable") \
	X(out_of_buffers, "out-of-buffers") \
	X(host_stalls, "host-stalls") \
	X(forgotten_limit, "forgotten-limit") \
	X(limit_on_wrong_class, "limit-on-wrong-class") \
	X(narrow_pcie, "narrow-pcie") \
	X(small_window, "small-window") \
	X(delay_steering, "delay-steering")
/* clang-format on */
#define EMBED(symbol, name) RS_EMBED(rs_##symbol##_json, "examples/" name ".json");
#define ROW(symbol, name) { name, rs_##symbol##_json },

SCENARIOS(EMBED)

static const struct {
	const char *name, *text;
} built_in[] = { SCENARIOS(ROW) };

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

/* Reads JSON or, for a key in bytes, a size such as 2M. Moves @text past it. NULL for neither. */
static json_t *read_value(const char *key, const char **text)
{
	size_t length = strcspn(*text, ", ");
	char word[64];
	json_error_t end;
	json_t *value;
	int64_t bytes;

	snprintf(word, sizeof(word), "%.*s", (int)length, *text);
	if (strcasestr(key, "_bytes") && length < sizeof(word) && rs_parse_size(word, &bytes)) {
		*text += length;
		return json_integer(bytes);
	}
	value = json_loads(*text, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &end);
	*text += value ? end.position : 0;
	return value;
}

static int apply_changes(const char *changes, struct rs_scenario *scenario, struct rs_error *err)
{
	int ret = 0;

	for (const char *next = changes; !ret && next && *next; next += strspn(next, ", ")) {
		size_t length = strcspn(next, "=,");
		json_t *value = NULL;
		char name[64];

		rs_copy_printable(name, length < sizeof(name) ? length + 1 : sizeof(name), next);
		next += length;
		if (*next == '=') {
			next++;
			value = read_value(name, &next);
		}
		if (value && (!*next || strchr(", ", *next)))
			ret = rs_scenario_set_key(name, value, scenario, err);
		else
			ret = rs_refuse(err, "write it as in --set sender_ppm=4,kmin_bytes=300K",
					"--set gives no number for \"%s\"", name);
		json_decref(value);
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
