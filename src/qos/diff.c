/* What differs between two readings, in words. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "qos/settings.h"

/* A change of trust rewrites all 64 DSCPs. */
enum { MAX_LISTED = 8 };

static void compare_setting(const struct rs_setting *setting, const struct rs_qos *before,
			    const struct rs_qos *after, const struct rs_notifier *listener)
{
	const int64_t *old = rs_setting_values(setting, before),
		      *new = rs_setting_values(setting, after);
	bool unknown_is_none = setting->optional && !before->unseen[setting->part].why[0] &&
			       !after->unseen[setting->part].why[0];
	char text[RS_QOS_TEXT_SIZE] = "";
	int changed = 0;

	for (size_t i = 0; i < setting->count; i++) {
		bool known = unknown_is_none || (old[i] != RS_UNKNOWN && new[i] != RS_UNKNOWN);

		if (old[i] == new[i] || !known || ++changed > MAX_LISTED)
			continue;
		if (setting->index)
			rs_append(text, sizeof(text), "%s %s %zu", changed > 1 ? ";" : " of",
				  setting->index, i);
		rs_append(text, sizeof(text), ": %s to %s", rs_setting_format(setting, old[i]).text,
			  rs_setting_format(setting, new[i]).text);
	}
	if (changed > MAX_LISTED)
		rs_append(text, sizeof(text), "; and %d more", changed - MAX_LISTED);
	if (changed)
		rs_notify(listener, "%s%s", setting->label, text);
}

static void compare_parameter(const struct rs_qos *before, const struct rs_qos_parameter *new,
			      const struct rs_notifier *listener)
{
	for (size_t i = 0; i < before->parameter_count; i++) {
		const struct rs_qos_parameter *old = &before->parameters[i];

		if (old->value != new->value && strcmp(old->name, new->name) == 0)
			rs_notify(listener, "congestion parameter %s: %" PRId64 " to %" PRId64,
				  new->name, old->value, new->value);
	}
}

void rs_qos_compare(const struct rs_qos *before, const struct rs_qos *after,
		    const struct rs_notifier *listener)
{
	for (const struct rs_setting *setting = rs_settings; setting->key; setting++)
		compare_setting(setting, before, after, listener);
	for (size_t i = 0; i < after->parameter_count; i++)
		compare_parameter(before, &after->parameters[i], listener);
}
