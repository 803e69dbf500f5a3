#include "report/sections.h"

void rs_print_perftest(FILE *out, const json_t *log)
{
	json_dumpf(log, out, 0);
}
