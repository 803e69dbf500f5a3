#include "base/text.h"

#include <csv.h>
#include <stdarg.h>
#include <string.h>

void rs_copy_printable(char *out, size_t size, const char *text)
{
	size_t used = 0;

	for (; text && text[used] && used + 1 < size; used++)
		out[used] = (char)(text[used] >= ' ' && text[used] <= '~' ? text[used] : '?');
	out[used] = '\0';
}

bool rs_has_word(const char *words, const char *word)
{
	size_t length = strlen(word);

	for (const char *at = words; *at; at += strcspn(at, " "), at += *at == ' ')
		if (strcspn(at, " ") == length && strncmp(at, word, length) == 0)
			return true;
	return false;
}

void rs_append(char *out, size_t size, const char *format, ...)
{
	size_t used = strlen(out);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(out + used, size - used, format, arguments);
	va_end(arguments);
}

void rs_print_wrapped(FILE *out, const char *lead, const char *indent, const char *text)
{
	const size_t columns = 100;

	while (strlen(lead) + strlen(text) > columns) {
		const char *blank = memrchr(text, ' ', columns - strlen(lead) + 1);

		if (!blank)
			break;
		fprintf(out, "%s%.*s\n", lead, (int)(blank - text), text);
		text = blank + 1;
		lead = indent;
	}
	fprintf(out, "%s%s\n", lead, text);
}

void rs_write_csv_text(FILE *out, const char *text)
{
	char field[1024] = "'";
	const char *start = field + 1;

	rs_copy_printable(field + 1, sizeof(field) - 1, text);
	/* Spreadsheets evaluate these even inside quotes; an apostrophe in front stops them. */
	if (strspn(start + strspn(start, " "), "=+-@"))
		start = field;
	if (strpbrk(start, ",;\" "))
		csv_fwrite(out, start, strlen(start));
	else
		fputs(start, out);
}

void rs_print_paragraph(FILE *out, const char *format, ...)
{
	char raw[1024], text[sizeof(raw)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(raw, sizeof(raw), format, arguments);
	va_end(arguments);
	rs_copy_printable(text, sizeof(text), raw);
	rs_print_wrapped(out, "", text[0] == ' ' ? "    " : "  ", text);
}
