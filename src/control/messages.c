#include "control/messages.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include "base/json.h"
#include "base/text.h"
#include "base/version.h"
#include "control/protocol.h"
#include "qos/settings.h"

enum { MAX_SOURCES = 16, MAX_DEPTH = 12, KEY_SIZE = 128 };

bool rs_message_is(const json_t *message, const char *type)
{
	return rs_json_text_is(message, "type", type);
}

/* NOLINTNEXTLINE(misc-no-recursion): @depth bounds it. */
static json_t *clean(json_t *value, int depth)
{
	char name[KEY_SIZE];
	json_t *copy, *item;
	const char *key;

	if (json_is_string(value))
		return rs_json_text(json_string_value(value));
	if (!json_is_object(value) && !json_is_array(value))
		return json_incref(value);
	if (depth == MAX_DEPTH)
		return json_null();
	copy = json_is_object(value) ? json_object() : json_array();
	for (size_t i = 0; i < json_array_size(value); i++)
		json_array_append_new(copy, clean(json_array_get(value, i), depth + 1));
	json_object_foreach(value, key, item) {
		rs_copy_printable(name, sizeof(name), key);
		json_object_set_new(copy, name, clean(item, depth + 1));
	}
	return copy;
}

json_t *rs_message_clean(json_t *message)
{
	json_t *copy = clean(message, 0);

	json_decref(message);
	return copy;
}

int rs_malformed(const char *key, struct rs_error *err)
{
	return rs_fail(err, EPROTO, RS_SAME_RELEASE, "a control message has no valid \"%s\"", key);
}

int rs_get_integer(const json_t *object, const char *key, int64_t min, int64_t max, int64_t *value,
		   struct rs_error *err)
{
	const json_t *json = json_object_get(object, key);

	*value = json_integer_value(json);
	if (json_is_integer(json) && *value >= min && *value <= max)
		return 0;
	return rs_fail(err, EPROTO, RS_SAME_RELEASE,
		       "a control message needs \"%s\" from %" PRId64 " to %" PRId64, key, min,
		       max);
}

json_t *rs_ping_to_json(void)
{
	return json_pack("{ss sI}", "type", "ping", "time_ns", (json_int_t)rs_now_ns());
}

json_t *rs_hello_to_json(void)
{
	return json_pack("{ss si ss}", "type", "hello", "version", RS_PROTOCOL_VERSION, "program",
			 "rocescope " RS_VERSION);
}

int rs_version_check(const json_t *message, const char *sender, const char *receiver,
		     struct rs_error *err)
{
	/* An error of version 1 does not state it. */
	json_int_t version = MAX(rs_json_get_integer(message, "version"), 1);
	char remedy[64];

	if (version == RS_PROTOCOL_VERSION)
		return 0;
	snprintf(remedy, sizeof(remedy), "upgrade rocescope on %s",
		 version < RS_PROTOCOL_VERSION ? sender : receiver);
	return rs_fail(err, EPROTONOSUPPORT, remedy,
		       "%s speaks protocol version %lld, and %s version %d", sender, version,
		       receiver, RS_PROTOCOL_VERSION);
}

int rs_hello_check(const json_t *message, enum rs_end sender, struct rs_error *err)
{
	static const char *const names[] = {
		[RS_CLIENT] = "the client", [RS_SERVER] = "the server"
	};

	if (!rs_message_is(message, "hello"))
		return rs_fail(err, EPROTO, RS_SAME_RELEASE, "the first message must be a hello");
	return rs_version_check(message, names[sender], names[!sender], err);
}

json_t *rs_error_to_json(const struct rs_error *err)
{
	return json_pack("{ss si so so so*}", "type", "error", "version", RS_PROTOCOL_VERSION,
			 "cause", rs_json_text(err->cause), "remedy", rs_json_text(err->remedy),
			 "needs_token", err->code == ENOKEY ? json_true() : NULL);
}

int rs_error_from_json(const json_t *message, struct rs_error *err)
{
	bool needs_token = rs_json_get_flag(message, "needs_token");

	*err = (struct rs_error){ .code = needs_token ? ENOKEY : EREMOTEIO };
	rs_copy_printable(err->cause, sizeof(err->cause), rs_json_get_text(message, "cause"));
	rs_copy_printable(err->remedy, sizeof(err->remedy), rs_json_get_text(message, "remedy"));
	return -err->code;
}

struct rs_qos rs_qos_from_ready(const json_t *message)
{
	const json_t *json = json_object_get(message, "qos");
	struct rs_qos qos = rs_qos_from_json(json);

	for (enum rs_qos_part part = 0; !json && part < RS_QOS_PARTS; part++)
		rs_qos_miss(&qos, part, "copy its token here, as its log says",
			    "it gives only the load to a client without its token");
	return qos;
}

static json_t *known_values(json_t *known, const char *source)
{
	if (!json_object_get(known, source) && json_object_size(known) < MAX_SOURCES)
		json_object_set_new(known, source, json_object());
	return json_object_get(known, source);
}

json_t *rs_sample_to_json(const struct rs_sample *sample, json_t *known)
{
	json_t *before = known_values(known, sample->source), *changed = json_object();

	for (size_t i = 0; i < sample->count; i++) {
		const struct rs_reading *reading = &sample->readings[i];
		/* jansson's integers are signed, so values from 2^63 are sent as negative. */
		json_t *value =
			reading->valid ? json_integer((json_int_t)reading->raw) : json_null();

		if (!json_equal(value, json_object_get(before, reading->name)))
			json_object_set(changed, reading->name, value);
		json_decref(value);
	}
	json_object_update(before, changed);
	return json_pack("{ss ss sI so}", "type", "readings", "source", sample->source, "time_ns",
			 (json_int_t)sample->time_ns, "changed", changed);
}

struct rs_sample *rs_sample_from_json(const json_t *message, json_t *known, struct rs_error *err)
{
	const char *source = rs_json_get_text(message, "source"), *name;
	json_t *values = known_values(known, source), *value;
	struct rs_sample *sample;
	int64_t time_ns;

	if (rs_get_integer(message, "time_ns", 0, RS_MAX_TIME_NS, &time_ns, err))
		return NULL;
	if (json_object_update(values, json_object_get(message, "changed")) != 0 ||
	    json_object_size(values) > RS_MAX_SAMPLE_READINGS) {
		rs_malformed("changed", err);
		return NULL;
	}
	sample = rs_sample_create(source);
	if (!sample) {
		rs_out_of_memory(err);
		return NULL;
	}
	sample->time_ns = time_ns;
	json_object_foreach(values, name, value)
		rs_sample_add(sample, name, (uint64_t)json_integer_value(value),
			      json_is_integer(value));
	return sample;
}
