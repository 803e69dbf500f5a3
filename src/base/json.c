#include "base/json.h"

#include <math.h>
#include <string.h>

#include "base/files.h"
#include "base/text.h"

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:%-"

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
	/* Twelve digits keep microseconds through a week, and hide binary rounding. */
	json_dumpf(value, out, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
	fputc('\n', out);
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
