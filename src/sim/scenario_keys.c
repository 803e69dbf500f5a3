#include "scenario_keys.h"

#include <math.h>
#include <strings.h>

#include "base/text.h"
#include "qos/mlx5_parameters.h"
#include "sim/vendor_names.h"

#define SENDER_PPM "sender_ppm"
#define MAXRATE_GBPS "maxrate_gbps"
#define MAX_PPM 1000
#define MAX_GBPS 3200
#define SEE_THE_KEYS "correct it; docs/simulator.md describes the keys"

enum kind { REAL, WHOLE, REAL_OR_0 /* 0, or within the range. */ };

/* clang-format off */
#define AT(field) offsetof(struct rs_scenario, field)
#define KEY(field, kind, preset, min, max) { #field, AT(field), kind, preset, min, max }
#define SCHEDULE(name) \
	{ #name "_every_s", AT(name) + offsetof(struct rs_schedule, every_s), REAL, 0, 0, 3e7 }, \
	{ #name "_length_s", AT(name) + offsetof(struct rs_schedule, length_s), REAL, 0.1, 1e-5, 3e7 }, \
	{ #name "_jitter", AT(name) + offsetof(struct rs_schedule, jitter), REAL, 0, 0, 1 }
/* clang-format on */

static const struct key {
	const char *name;
	size_t offset;
	enum kind kind;
	double preset, min, max;
} keys[] = {
	KEY(duration_s, REAL, 60, 0.001, 3e7),
	KEY(link_gbps, REAL, 400, 0.01, MAX_GBPS),
	KEY(mtu_bytes, REAL, 4096, 256, 4096),
	KEY(size_bytes, REAL, 65536, 1, 0x1p30),
	KEY(switch_ppm, REAL, 0, -MAX_PPM, MAX_PPM),
	KEY(receiver_ppm, REAL, 0, -MAX_PPM, MAX_PPM),
	KEY(kmin_bytes, REAL, 150e3, 0, 1e9),
	KEY(kmax_bytes, REAL, 1500e3, 0, 1e9),
	KEY(pmax, REAL, 1, 0.0001, 1),
	KEY(cnp_interval_us, REAL, 4, 1, 1e6),
	KEY(feedback_delay_us, REAL, 5, 0, 1000),
	KEY(first_cnp_share, REAL_OR_0, 0.85, 0.01, 1),
	KEY(cut_period_us, REAL, 4, 1, 1e6),
	KEY(min_cut_share, REAL, 0.5, 0.01, 1),
	KEY(min_rate_mbps, REAL, 1, 0.001, 10),
	KEY(alpha_gain, REAL, 5.0 / 1024, 0.0001, 0.5),
	KEY(alpha_period_us, REAL, 1, 0.1, 1e6),
	KEY(increase_period_us, REAL, 300, 10, 1e6),
	KEY(fast_recovery_steps, REAL, 1, 0, 100),
	KEY(increase_mbps, REAL, 50, 0.1, 1e5),
	KEY(base_rtt_us, REAL, 5, 0.1, 1e5),
	KEY(rtt_noise_us, REAL, 0.4, 0, 1e4),
	KEY(wild_rtt_share, REAL, 0.02, 0, 1),
	KEY(wild_rtt_us, REAL, 20, 0, 1e5),
	KEY(rtt_load_us, REAL, 0, 0, 1e5),
	KEY(rtt_wander_us, REAL, 0, 0, 1e4),
	KEY(rtt_wander_s, REAL, 5, 0.001, 3e7),
	KEY(rate_noise_share, REAL, 0, 0, 0.5),
	KEY(rate_noise_s, REAL, 0.005, 1e-4, 3e7),
	KEY(completion_noise_us, REAL, 0, 0, 1e4),
	KEY(driver_pace_s, REAL, 0, 0, 3600),
	KEY(ethtool_pace_s, REAL, 0.2, 0, 3600),
	KEY(driver_cache_s, REAL_OR_0, 0, 0.001, 3600),
	KEY(ethtool_cache_s, REAL_OR_0, 0, 0.001, 3600),
	KEY(read_offset_share, REAL, 1, 0, 1),
	KEY(counter_start, WHOLE, 0, 0, UINT32_MAX - 1),
	KEY(counter_reset_every_s, REAL_OR_0, 0, 0.01, 3e7),
	KEY(clamp_target, WHOLE, 0, 0, 1),
	KEY(keep_state, WHOLE, 0, 0, 1),
	KEY(increase_bytes, REAL_OR_0, 0, 1e4, 1e12),
	KEY(hyper_mbps, REAL, 0, 0, 1e5),
	KEY(delay_target_us, REAL, 0, 0, 1e5),
	KEY(cross_gbps, REAL, 0, 0, MAX_GBPS),
	KEY(cross_start_gbps, REAL, 0, 0, MAX_GBPS),
	KEY(ecmp_paths, WHOLE, 0, 0, 1024),
	KEY(tos, WHOLE, 162, 0, UINT8_MAX),
	KEY(depth, WHOLE, 0, 0, 65536),
	KEY(qps, WHOLE, 1, 1, 1024),
	KEY(pcie_gts, REAL_OR_0, 0, 2.5, 256),
	KEY(pcie_lanes, WHOLE, 16, 1, 32),
	KEY(egress_gbps, REAL_OR_0, 0, 0.01, MAX_GBPS),
	KEY(ecn, WHOLE, 1, 0, 1),
	KEY(pfc, WHOLE, 1, 0, 1),
	KEY(buffer_bytes, REAL_OR_0, 0, 1e4, 1e9),
	KEY(xon_gap_bytes, REAL, 100e3, 4096, 1e9),
	KEY(receiver_gbps, REAL_OR_0, 0, 0.01, MAX_GBPS),
	KEY(receiver_buffer_bytes, REAL, 250e3, 1e4, 1e9),
	KEY(loss_share, REAL, 0, 0, 0.5),
	KEY(error_share, REAL, 0, 0, 0.5),
	KEY(ack_timeout, WHOLE, 14, 1, 31),
	KEY(adaptive_timeout_us, REAL_OR_0, 0, 4, 1e7),
	KEY(tail_loss_share, REAL, 0, 0, 1),
	KEY(slow_restart, WHOLE, 0, 0, 1),
	KEY(receive_buffers, WHOLE, 0, 0, 1e7),
	KEY(reposts_per_s, REAL, 0, 0, 1e10),
	KEY(rnr_timer_us, REAL, 640, 10, 655360),
	SCHEDULE(cross),
	SCHEDULE(slow),
	SCHEDULE(error),
	SCHEDULE(busy),
	SCHEDULE(stall),
};

static int read_number(const struct key *key, const json_t *value, double *out,
		       struct rs_error *err)
{
	bool yes_or_no = key->kind == WHOLE && key->max == 1 && json_is_boolean(value);
	double number = yes_or_no ? json_is_true(value) : json_number_value(value);
	bool in_range = (number >= key->min && number <= key->max) ||
			(key->kind == REAL_OR_0 && number == 0);

	if (!(json_is_number(value) || yes_or_no) || !in_range ||
	    (key->kind == WHOLE && number != floor(number)))
		return rs_refuse(err, SEE_THE_KEYS,
				 "the scenario's %s must be %sa %snumber from %g to %g", key->name,
				 key->kind == REAL_OR_0 ? "0, or " : "",
				 key->kind == WHOLE ? "whole " : "", key->min, key->max);
	*out = number;
	return 0;
}

/* One number for one sender, or a list with a number for each. */
static int read_senders(const json_t *value, struct rs_scenario *scenario, struct rs_error *err)
{
	static const struct key key = { SENDER_PPM, 0, REAL, 0, -MAX_PPM, MAX_PPM };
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

static int read_limits(const json_t *value, struct rs_scenario *scenario, struct rs_error *err)
{
	static const struct key key = { MAXRATE_GBPS, 0, REAL_OR_0, 0, 0.001, MAX_GBPS };
	int ret = 0;

	if (json_array_size(value) != RS_CLASSES)
		return rs_refuse(err, "write it as in [0,0,0,0,0,399,0,0], with 0 for no limit",
				 "the scenario's " MAXRATE_GBPS " must list %d traffic classes",
				 RS_CLASSES);
	for (size_t i = 0; !ret && i < RS_CLASSES; i++)
		ret = read_number(&key, json_array_get(value, i), &scenario->maxrate_gbps[i], err);
	return ret;
}

static double *field_of(struct rs_scenario *scenario, const struct key *key)
{
	return (double *)((char *)scenario + key->offset);
}

struct rs_scenario rs_default_scenario(void)
{
	struct rs_scenario scenario = { .senders = 1 };

	for (size_t i = 0; i < RS_COUNT_OF(keys); i++)
		*field_of(&scenario, &keys[i]) = keys[i].preset;
	return scenario;
}

int rs_scenario_set_key(const char *name, const json_t *value, struct rs_scenario *scenario,
			struct rs_error *err)
{
	char shown[64];

	if (strcasecmp(name, "description") == 0)
		return 0;
	if (strcasecmp(name, SENDER_PPM) == 0)
		return read_senders(value, scenario, err);
	if (strcasecmp(name, MAXRATE_GBPS) == 0)
		return read_limits(value, scenario, err);
	for (size_t i = 0; i < RS_COUNT_OF(keys); i++)
		if (strcasecmp(name, keys[i].name) == 0)
			return read_number(&keys[i], value, field_of(scenario, &keys[i]), err);
	if (rs_mlx5_parameter_named(name))
		return rs_scenario_set_dcqcn(name, value, scenario, err);
	rs_copy_printable(shown, sizeof(shown), name);
	return rs_refuse(err,
			 "correct its spelling, or remove it; docs/simulator.md lists the keys, "
			 "and so does the run.json of any simulated run",
			 "a scenario has no key \"%s\"", shown);
}

static bool overlaps(const struct rs_schedule *schedule)
{
	return schedule->every_s > 0 && schedule->length_s >= schedule->every_s;
}

int rs_scenario_check(const struct rs_scenario *s, struct rs_error *err)
{
	bool pauses = s->pfc > 0, unlimited = s->buffer_bytes == 0;
	const struct {
		bool broken;
		const char *cause, *remedy;
	} rules[] = {
		{ s->kmax_bytes < s->kmin_bytes, "kmax_bytes is below kmin_bytes",
		  "raise kmax_bytes" },
		{ s->egress_gbps > s->link_gbps, "egress_gbps is above link_gbps",
		  "lower egress_gbps, or set it to 0" },
		{ s->ecn == 0 && unlimited, "queue has neither ECN nor a size to stop its growth",
		  "give buffer_bytes" },
		{ pauses && (s->xon_gap_bytes > s->receiver_buffer_bytes ||
			     (!unlimited && s->xon_gap_bytes > s->buffer_bytes)),
		  "xon_gap_bytes is above buffer_bytes or receiver_buffer_bytes",
		  "lower xon_gap_bytes" },
		{ s->delay_target_us > 0 &&
			  (s->ecn > 0 || s->increase_bytes > 0 || s->slow_restart > 0),
		  "delay_target_us takes the place of DCQCN",
		  "set ecn, increase_bytes and slow_restart to 0" },
		{ s->receive_buffers > 0 && s->reposts_per_s == 0 && s->busy.every_s == 0,
		  "receive_buffers are never posted again", "give reposts_per_s or busy_every_s" },
		{ overlaps(&s->cross), "cross_length_s fills cross_every_s", "shorten it" },
		{ overlaps(&s->slow), "slow_length_s fills slow_every_s", "shorten it" },
		{ overlaps(&s->error), "error_length_s fills error_every_s", "shorten it" },
		{ overlaps(&s->busy), "busy_length_s fills busy_every_s", "shorten it" },
		{ overlaps(&s->stall), "stall_length_s fills stall_every_s", "shorten it" },
	};

	for (size_t i = 0; i < RS_COUNT_OF(rules); i++)
		if (rules[i].broken)
			return rs_refuse(err, rules[i].remedy, "the scenario's %s", rules[i].cause);
	return 0;
}

static json_t *list_of(const double *values, size_t count)
{
	json_t *list = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(list, json_real(values[i]));
	return list;
}

json_t *rs_scenario_to_json(const struct rs_scenario *scenario)
{
	struct rs_scenario copy = *scenario;
	json_t *json = json_object();

	json_object_set_new(json, SENDER_PPM, list_of(copy.sender_ppm, copy.senders));
	json_object_set_new(json, MAXRATE_GBPS, list_of(copy.maxrate_gbps, RS_CLASSES));
	for (size_t i = 0; i < RS_COUNT_OF(keys); i++)
		json_object_set_new(json, keys[i].name, json_real(*field_of(&copy, &keys[i])));
	return json;
}
