#include "report/gnuplot_script.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "base/embed.h"
#include "base/version.h"
#include "report/summary.h"

RS_EMBED(rs_common_gp, "plots/common.gp");

void rs_script_begin(FILE *out, const struct rs_picture *picture)
{
	fputs("# Written by rocescope. Run it with gnuplot 5.2 or later; it needs no other file.\n",
	      out);
	rs_script_text(out, "picture", basename(picture->path.text));
	rs_script_text(out, "format", picture->format);
	rs_script_text(out, "program", "rocescope " RS_VERSION);
	fprintf(out, "\n%s\n", rs_common_gp);
}

/*
 * gnuplot looks for backticks and macros before it reads strings, and not by the same rules of
 * quoting. So only plain characters are written literally, and the rest as octal escapes.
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

void rs_script_element(FILE *out, const char *array, size_t index, const char *format, ...)
{
	struct rs_line name = { "" }, value;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(value.text, sizeof(value.text), format, arguments);
	va_end(arguments);
	RS_SAY(name, "%s[%zu]", array, index);
	rs_script_text(out, name.text, value.text);
}

void rs_script_cell(FILE *out, double value)
{
	fprintf(out, isfinite(value) ? " %.9g" : " NaN", value);
}

void rs_script_number(FILE *out, const char *name, double value)
{
	/* With an exponent, or gnuplot would divide whole numbers as integers. */
	fprintf(out, "%s = %.10e\n", name, isfinite(value) ? value : 0);
}
