/* perftest's flags whose numbers are in other units than ours. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/units.h"
#include "commands.h"
#include "flow/flow.h"
#include "perftest_translate.h"

#define GBIT_IN_MIB (0x1p20 * 8 / 1e9)

/* A bad value is left for its own option to refuse. */
static double count_of(const struct rs_translation *translation, const char *name,
		       int64_t otherwise)
{
	const char *text = rs_translation_value(translation, name);
	int64_t value;

	return (double)(text && rs_parse_size(text, &value) && value > 0 ? value : otherwise);
}

static int scale(struct rs_translation *translation, const char *name, double factor,
		 struct rs_error *err)
{
	const char *text = rs_translation_value(translation, name);
	char *end;
	double value = strtod(text, &end);

	if (*end || !isfinite(value) || value <= 0)
		return rs_misused(translation->syntax, err,
				  "--%s takes a number above 0, not \"%.64s\"", name, text);
	rs_translation_put_number(translation, name, value * factor);
	return 0;
}

static bool size_is_known(const struct rs_translation *translation)
{
	const char *transport = rs_translation_value(translation, "connection");

	return !rs_translation_value(translation, "all") &&
	       (rs_translation_value(translation, "size") || !transport ||
		strcasecmp(transport, "UD") != 0);
}

static int find_gbit_in_unit(struct rs_translation *translation, double *gbit, struct rs_error *err)
{
	const char *unit = rs_translation_take(translation, "rate_units");

	if (!unit || strcmp(unit, "g") == 0)
		*gbit = 1;
	else if (strcmp(unit, "M") == 0)
		*gbit = GBIT_IN_MIB;
	else if (strcmp(unit, "p") != 0)
		return rs_refuse(err, "M is MiB/s, g is Gb/s, and p is messages a second",
				 "--rate_units takes M, g or p, not \"%.64s\"", unit);
	else if (size_is_known(translation))
		*gbit = count_of(translation, "size", RS_DEFAULT_SIZE_BYTES) * 8 / 1e9;
	else
		return rs_refuse(err, "give -s and no -a, or give the rate in Gb/s",
				 "--rate_units=p needs one size of message");
	return 0;
}

static int translate_rate_limit(struct rs_translation *translation, struct rs_error *err)
{
	const char *type = rs_translation_take(translation, "rate_limit_type");
	bool each_qp = type && strcmp(type, "HW") == 0;
	double gbit = 0;

	if (type && !each_qp && strcmp(type, "SW") != 0)
		return rs_refuse(err, "leave it out; PP is for raw Ethernet, which rocescope lacks",
				 "--rate_limit_type takes SW or HW, not \"%.64s\"", type);
	if (!rs_translation_value(translation, "rate_limit") &&
	    (type || rs_translation_value(translation, "rate_units")))
		return rs_refuse(err, "add --rate_limit, or leave it out",
				 "--%s needs --rate_limit",
				 type ? "rate_limit_type" : "rate_units");
	if (!rs_translation_value(translation, "rate_limit"))
		return 0;
	if (find_gbit_in_unit(translation, &gbit, err) ||
	    scale(translation, "rate_limit", gbit * (each_qp ? count_of(translation, "qp", 1) : 1),
		  err))
		return -err->code;
	/* Without a type, perftest tries the NIC's limiter first. */
	if ((!type || each_qp) && rs_option_named(translation->syntax, "rate"))
		rs_notify(&rs_to_stderr,
			  "--rate_limit paces in software, at %s Gb/s for all QPs together; "
			  "`rocescope ab` sets the NIC's own limit",
			  rs_translation_value(translation, "rate_limit"));
	return 0;
}

/* We post a list only when all of it fits, so one longer than half the depth idles the link. */
static void cap_cq_mod(struct rs_translation *translation)
{
	double max = fmin(floor(count_of(translation, "tx-depth", RS_PERFTEST_DEPTH) / 2),
			  RS_MAX_POST_LIST);

	max = fmax(max, 1);
	if (count_of(translation, "cq-mod", 0) <= max)
		return;
	rs_translation_put_number(translation, "cq-mod", max);
	rs_notify(&rs_to_stderr, "-Q is lowered to %.0f, so that the send queue never drains", max);
}

int rs_translation_amounts(struct rs_translation *translation, struct rs_error *err)
{
	cap_cq_mod(translation);
	return translate_rate_limit(translation, err);
}
