#include "report/gnuplot_script.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/text.h"

/*
 * gnuplot looks for backticks and macros before it reads strings, and not by the same rules of
 * quoting. So nothing but plain characters stands for itself; the rest goes in as octal.
 */
void rs_script_text(FILE *out, const char *name, const char *text)
{
	fprintf(out, "%s = \"", name);
	for (const unsigned char *next = (const unsigned char *)text; *next; next++) {
		if (*next < 0x80 && (isalnum(*next) || strchr(" .,:;()/%+-_=", *next)))
			fputc(*next, out);
		else
			fprintf(out, "\\%03o\".\"", *next);
	}
	fputs("\"\n", out);
}

void rs_script_element(FILE *out, const char *array, size_t index, const char *text)
{
	char name[64] = "";

	rs_append(name, sizeof(name), "%s[%zu]", array, index);
	rs_script_text(out, name, text);
}

void rs_script_number(FILE *out, const char *name, double value)
{
	/* With an exponent, or gnuplot would divide whole numbers as integers. */
	fprintf(out, "%s = %.10e\n", name, isfinite(value) ? value : 0);
}
