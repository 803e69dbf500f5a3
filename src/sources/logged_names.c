#include "sources/logged_names.h"

#include <string.h>

#include "name_tables.h"

static bool take_prefix(const char **text, const char *prefix)
{
	bool has = strncmp(*text, prefix, strlen(prefix)) == 0;

	*text += has ? strlen(prefix) : 0;
	return has;
}

/* A bare tx_bytes may be any of three counters, so it is taken as the least trusted. */
static struct rs_logged_name look_up(const char *source, const char *vendor)
{
	static const char *const sources[] = { RS_SOURCE_LOG, RS_SOURCE_DRIVER, RS_SOURCE_PORT,
					       RS_SOURCE_ETHTOOL };
	const struct rs_counter_name *name = source ? rs_counter_lookup(source, vendor) : NULL;

	for (size_t i = 0; !(name && name->ours) && i < RS_COUNT_OF(sources); i++) {
		source = sources[i];
		name = rs_counter_lookup(source, vendor);
	}
	return (struct rs_logged_name){ .name = name->ours ? name : NULL, .source = source };
}

struct rs_logged_name rs_logged_name(const char *source, const char *logged)
{
	bool remote = take_prefix(&logged, "remote_");
	struct rs_logged_name found = look_up(source, logged);
	const struct rs_name_row *row;

	if (!found.name && take_prefix(&logged, "local_"))
		found = look_up(source, logged);
	row = found.name ? NULL : rs_counter_row_for(logged);
	if (row)
		found = (struct rs_logged_name){ &row->name, row->source, .is_ours = true };
	found.host = remote ? RS_REMOTE : RS_LOCAL;
	return found;
}
