#include "qos/settings.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "base/text.h"

#define ONE(field) NULL, offsetof(struct rs_qos, field), 1
#define EACH(index, field)                                                                         \
	index, offsetof(struct rs_qos, field), RS_COUNT_OF(((struct rs_qos *)NULL)->field)
#define NAMED(list, part) RS_COUNT_OF(list) - 1, part, RS_AS_NAME, .names = list

static const char *const dcbx_names[] = { "firmware", "host" };
static const char *const trust_names[] = { "pcp", "dscp" };
static const char *const priority_from_names[] = { "tos-bits", "vlan-map" };
static const char *const tsa_names[] = { "strict", "cbs", "ets", "vendor" };

const struct rs_setting rs_settings[] = {
	{ "tos_override", "ToS override", ONE(tos_override), UINT8_MAX, RS_QOS_OVERRIDE,
	  .optional = true },
	{ "tos_rules", "ToS rules by address", ONE(tos_rules), UINT16_MAX, RS_QOS_OVERRIDE,
	  .optional = true },
	{ "rdma_cm_tos", "default ToS of rdma_cm", ONE(rdma_cm_tos), UINT8_MAX,
	  .part = RS_QOS_OVERRIDE },
	{ "dcbx", "DCBX control", ONE(dcbx), NAMED(dcbx_names, RS_QOS_DCB) },
	{ "trust", "trust", ONE(trust), NAMED(trust_names, RS_QOS_DCB) },
	{ "priority_from", "priority taken from", ONE(priority_from),
	  NAMED(priority_from_names, RS_QOS_DCB) },
	{ "dscp_priority", "priority", EACH("DSCP", dscp_priority), RS_PRIORITIES - 1, RS_QOS_DCB,
	  .optional = true },
	{ "pfc", "priorities with PFC", ONE(pfc), UINT8_MAX, RS_QOS_DCB, .form = RS_AS_PRIORITIES },
	{ "pfc_delay", "PFC delay or cable", ONE(pfc_delay), UINT16_MAX, .part = RS_QOS_DCB },
	{ "priority_class", "class", EACH("priority", priority_class), RS_CLASSES - 1,
	  .part = RS_QOS_DCB },
	{ "priority_buffer", "buffer", EACH("priority", priority_buffer), RS_BUFFERS - 1,
	  .part = RS_QOS_DCB },
	{ "tsa", "scheduling", EACH("class", tsa), NAMED(tsa_names, RS_QOS_DCB) },
	{ "ets_percent", "ETS percent", EACH("class", ets_percent), 100, .part = RS_QOS_DCB },
	{ "maxrate_gbps", "rate limit", EACH("class", maxrate_kbps), RS_MAX_KBPS, RS_QOS_DCB,
	  .form = RS_AS_RATE },
	{ "buffer_bytes", "bytes", EACH("buffer", buffer_bytes), UINT32_MAX, .part = RS_QOS_DCB },
	{ "total_buffer_bytes", "bytes for all buffers", ONE(total_buffer_bytes), UINT32_MAX,
	  .part = RS_QOS_DCB },
	{ "ecn_sender", "priorities that obey CNPs", ONE(ecn_sender), UINT8_MAX, RS_QOS_CONGESTION,
	  .form = RS_AS_PRIORITIES },
	{ "ecn_receiver", "priorities that send CNPs", ONE(ecn_receiver), UINT8_MAX,
	  RS_QOS_CONGESTION, .form = RS_AS_PRIORITIES },
	{ 0 },
};

const struct rs_qos_part_name rs_qos_parts[RS_QOS_PARTS] = {
	[RS_QOS_OVERRIDE] = { "override", "ToS override" },
	[RS_QOS_DCB] = { "dcb", "DCB settings" },
	[RS_QOS_CONGESTION] = { "congestion", "congestion control" },
};

struct rs_qos rs_qos_unknown(void)
{
	struct rs_qos qos = { .algorithm = "unknown" };

	for (const struct rs_setting *setting = rs_settings; setting->key; setting++)
		for (size_t i = 0; i < setting->count; i++)
			rs_setting_place(setting, &qos)[i] = RS_UNKNOWN;
	return qos;
}

bool rs_setting_is_known(const struct rs_setting *setting, const struct rs_qos *qos)
{
	for (size_t i = 0; i < setting->count; i++)
		if (rs_setting_values(setting, qos)[i] != RS_UNKNOWN)
			return true;
	return false;
}

int64_t rs_setting_named(const struct rs_setting *setting, const char *name)
{
	for (int64_t value = 0; name && value <= setting->max; value++)
		if (strcmp(setting->names[value], name) == 0)
			return value;
	return RS_UNKNOWN;
}

struct rs_qos_text rs_format_limit(double kbps)
{
	struct rs_qos_text out = { "none" };

	/* Every digit: 399 and 399.04 are different settings. */
	if (kbps >= RS_KBPS_PER_GBPS)
		snprintf(out.text, sizeof(out.text), "%.13g Gb/s", kbps / RS_KBPS_PER_GBPS);
	else if (kbps > 0)
		snprintf(out.text, sizeof(out.text), "%g Mb/s", kbps / 1e3);
	return out;
}

static struct rs_qos_text format_priorities(int64_t mask)
{
	struct rs_qos_text out = { "" };

	for (int priority = 0; priority < RS_PRIORITIES; priority++)
		if (mask >> priority & 1)
			rs_append(out.text, sizeof(out.text), "%s%d", out.text[0] ? "," : "",
				  priority);
	return mask ? out : (struct rs_qos_text){ "none" };
}

struct rs_qos_text rs_setting_format(const struct rs_setting *setting, int64_t value)
{
	struct rs_qos_text out = { "" };

	if (value == RS_UNKNOWN)
		rs_append(out.text, sizeof(out.text), setting->optional ? "none" : "unknown");
	else if (setting->form == RS_AS_NAME)
		rs_append(out.text, sizeof(out.text), "%s", setting->names[value]);
	else if (setting->form == RS_AS_PRIORITIES)
		out = format_priorities(value);
	else if (setting->form == RS_AS_RATE)
		out = rs_format_limit((double)value);
	else
		rs_append(out.text, sizeof(out.text), "%" PRId64, value);
	return out;
}

void rs_qos_miss(struct rs_qos *qos, enum rs_qos_part part, const char *remedy, const char *format,
		 ...)
{
	char why[RS_QOS_TEXT_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(why, sizeof(why), format, arguments);
	va_end(arguments);
	rs_copy_printable(qos->unseen[part].why, RS_QOS_TEXT_SIZE, why);
	rs_copy_printable(qos->unseen[part].remedy, RS_QOS_TEXT_SIZE, remedy);
}

void rs_qos_add_parameter(struct rs_qos *qos, const char *name, int64_t value)
{
	struct rs_qos_parameter *parameter = &qos->parameters[qos->parameter_count];

	if (qos->parameter_count == RS_QOS_MAX_PARAMETERS)
		return;
	rs_copy_printable(parameter->name, sizeof(parameter->name), name);
	parameter->value = value;
	qos->parameter_count++;
}

void rs_qos_warn(const struct rs_qos *qos, const char *host, const struct rs_notifier *notifier)
{
	const struct rs_qos_gap *gap = &qos->unseen[RS_QOS_DCB];

	if (gap->why[0])
		rs_notify(notifier, "the DCB settings of %s cannot be seen: %s%s%s", host, gap->why,
			  gap->remedy[0] ? "; " : "", gap->remedy);
	else if (qos->bond_mismatch[0])
		rs_notify(notifier, "the members of the bond on %s differ: %s", host,
			  qos->bond_mismatch);
}
