#include "report/sections.h"

json_t *rs_priorities_used(const struct rs_report *report)
{
	(void)report;
	return NULL;
}

void rs_print_priorities(FILE *out, const json_t *priorities)
{
	json_dumpf(priorities, out, 0);
}
