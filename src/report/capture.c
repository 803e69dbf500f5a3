#include "report/sections.h"

void rs_print_capture(FILE *out, const json_t *capture)
{
	json_dumpf(capture, out, 0);
}
