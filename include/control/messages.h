/*
 * Our structures as the protocol carries them. Every _to_json returns a new value. Every
 * _from_json checks ranges and cleans text, because the other end may be any program.
 */
#pragma once

#include "control/client.h"

bool rs_message_is(const json_t *message, const char *type);

/*
 * Takes ownership of @message, and returns a copy whose keys and strings are printable ASCII, so
 * that no reader of a peer's text can forget to clean them. What is nested too deep becomes null.
 */
json_t *rs_message_clean(json_t *message);

json_t *rs_ping_to_json(void);

json_t *rs_hello_to_json(void);
/* Fails with -EPROTONOSUPPORT, saying which end to upgrade, unless @message is of our version. */
int rs_version_check(const json_t *message, const char *sender, const char *receiver,
		     struct rs_error *err);
/* The same for a message that must be a hello. */
int rs_hello_check(const json_t *message, enum rs_end sender, struct rs_error *err);

json_t *rs_error_to_json(const struct rs_error *err);
int rs_error_from_json(const json_t *message, struct rs_error *err);

json_t *rs_ports_to_json(const struct rs_queue *ports);
int rs_ports_from_json(const json_t *list, struct rs_queue *ports, struct rs_error *err);

/* As run.json has them too. */
json_t *rs_qp_facts_to_json(const struct rs_qp_facts *facts);
json_t *rs_address_to_json(const struct rs_address *address);
/* For @qps QPs, or one more, which is the probe's. */
int rs_address_from_json(const json_t *json, int64_t qps, struct rs_address *address,
			 struct rs_error *err);

json_t *rs_setup_to_json(const struct rs_setup *setup);
int rs_setup_from_json(const json_t *message, struct rs_setup *setup, struct rs_error *err);
/* The remote QoS in a "ready", or why it has none. */
struct rs_qos rs_qos_from_ready(const json_t *message);

/*
 * Only counters that changed travel, so that a run adds next to nothing to the link that it is
 * measuring. @known, an object that starts empty, holds the last values at each end.
 */
json_t *rs_sample_to_json(const struct rs_sample *sample, json_t *known);
/* On failure: NULL, with @err set. */
struct rs_sample *rs_sample_from_json(const json_t *message, json_t *known, struct rs_error *err);

#define RS_SAME_RELEASE "use the same release of rocescope at both ends"

int rs_malformed(const char *key, struct rs_error *err);
int rs_get_integer(const json_t *object, const char *key, int64_t min, int64_t max, int64_t *value,
		   struct rs_error *err);

/* Far beyond any uptime, and small enough that sums of times cannot overflow. */
#define RS_MAX_TIME_NS (INT64_MAX / 8)
