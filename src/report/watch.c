#include "report/sections.h"

json_t *rs_watch_figures(const struct rs_run *run, struct rs_error *err)
{
	(void)run;
	rs_refuse(err, NULL, "watch is not built yet");
	return NULL;
}

void rs_print_watch(FILE *out, const json_t *figures)
{
	json_dumpf(figures, out, 0);
}
