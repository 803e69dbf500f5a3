/* The options --with and --column. */
#include <string.h>

#include "base/text.h"
#include "commands.h"
#include "sources/counter_names.h"

#define ROLES                                                                                      \
	"ROLE is ecn_marked, pause_tx, pause_rx, drops, queue_bytes, or a name in "                \
	"docs/counters.md"

static bool is_role(const char *role, bool of_switch)
{
	const char *bare = of_switch ? NULL : rs_counter_of_column(role);
	char column[128] = "";

	rs_append(column, sizeof(column), "local_%s", bare ? bare : role);
	return rs_has_word("drops queue_bytes", role) || rs_has_cause(column) ||
	       rs_is_our_counter(rs_counter_of_column(column));
}

static int add_role(struct rs_input *input, const char *given, struct rs_error *err)
{
	struct rs_column_roles *roles = &input->columns;
	struct rs_column_role *role = &roles->list[roles->count];
	size_t length = strcspn(given, "=");

	if (roles->count == RS_MAX_COLUMN_ROLES)
		return rs_refuse(err, "keep only the ports on the flow's path",
				 "--column can be given %d times", RS_MAX_COLUMN_ROLES);
	if (!given[length] || !given[length + 1])
		return rs_refuse(err, ROLES, "--column takes ROLE=NAME, not \"%.64s\"", given);
	*role = (struct rs_column_role){ .name = given + length + 1 };
	rs_append(role->role, sizeof(role->role), "%.*s", (int)length, given);
	if (!is_role(role->role, input->with))
		return rs_refuse(err, ROLES, "--column has no role \"%s\"", role->role);
	if (!input->with && strcmp(role->role, "queue_bytes") == 0)
		return rs_refuse(err, "give the file that has it to --with",
				 "queue_bytes is a switch's, and needs --with");
	if (rs_find_column_role(roles, role->name) < roles->count)
		return rs_refuse(err, "give it one role", "--column names \"%.64s\" twice",
				 role->name);
	if (!input->with && strcmp(role->role, "drops") == 0)
		strcpy(role->role, "port_rx_discards");
	for (size_t i = 0; !input->with && i < roles->count; i++)
		if (strcmp(roles->list[i].role, role->role) == 0)
			return rs_refuse(err, "give a switch's columns to --with",
					 "a host has only one %s", role->role);
	roles->count++;
	return 0;
}

int rs_parse_column_roles(struct rs_input_options *read, struct rs_error *err)
{
	const struct rs_input *input = &read->input;

	if (read->columns.count && !input->with && input->path && rs_is_folder(input->path))
		return rs_refuse(err, "give the file that has the column to --with",
				 "the columns of a run folder need no --column");
	read->input.columns.count = 0;
	for (size_t i = 0; i < read->columns.count; i++)
		if (add_role(&read->input, read->columns.items[i], err))
			return -err->code;
	return 0;
}
