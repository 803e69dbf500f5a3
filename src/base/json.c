#include "base/json.h"

#include <stdlib.h>

#include "base/files.h"
#include "base/text.h"

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:%-"

/* Twelve digits keep microseconds through a week, and hide binary rounding. */
#define LAYOUT (JSON_INDENT(2) | JSON_REAL_PRECISION(12))
#define EMPTY_ROWS "\"rows\": []"

enum { LONGEST_WORD = 127 };

json_t *rs_json_number(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

json_t *rs_json_text(const char *text)
{
	char clean[PATH_MAX];

	rs_copy_printable(clean, sizeof(clean), text);
	return json_string(clean);
}

const char *rs_json_get_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

const char *rs_json_get_word(const json_t *object, const char *key, const char *otherwise)
{
	const char *text = rs_json_get_text(object, key);
	size_t plain = strspn(text, PLAIN_CHARACTERS);

	return plain && plain <= LONGEST_WORD && !text[plain] && text[0] != '-' ? text : otherwise;
}

void rs_json_print(FILE *out, const json_t *value)
{
	json_dumpf(value, out, LAYOUT);
	fputc('\n', out);
}

static void print_indented(FILE *out, const json_t *value, int indent)
{
	char *text = json_dumps(value, LAYOUT), *rest = text;

	for (const char *line; (line = strsep(&rest, "\n"));)
		fprintf(out, "\n%*s%s", indent, "", line);
	free(text);
}

void rs_json_print_with_rows(FILE *out, const json_t *value, rs_json_item *row_at, const void *rows)
{
	json_t *row = row_at(rows, 0);
	char *text = row ? json_dumps(value, LAYOUT) : NULL;
	/* It cannot stand inside a string, where the quotation marks would be escaped. */
	const char *key = text ? strstr(text, EMPTY_ROWS) : NULL;

	if (key) {
		const char *bracket = strchr(key, ']');
		int indent = 0;

		while (key[-1 - indent] == ' ')
			indent++;
		fwrite(text, 1, (size_t)(bracket - text), out);
		for (size_t next = 1; row; next++) {
			print_indented(out, row, indent + 2);
			json_decref(row);
			row = row_at(rows, next);
			fputs(row ? "," : "\n", out);
		}
		fprintf(out, "%*s%s\n", indent, "", bracket);
	} else {
		rs_json_print(out, value);
	}
	json_decref(row);
	free(text);
}

static void write_json(FILE *out, const void *value)
{
	rs_json_print(out, value);
}

int rs_json_save(const char *path, const json_t *value, struct rs_error *err)
{
	return value ? rs_replace_file(path, write_json, value, err) : rs_out_of_memory(err);
}

json_t *rs_json_count(double value)
{
	return fabs(value) < 0x1p63 ? json_integer(llround(value)) : rs_json_number(value);
}
