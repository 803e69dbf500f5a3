/* Parses the value of --limit. */
#include <string.h>

#include "ab/experiment.h"
#include "base/text.h"
#include "base/units.h"
#include "qos/settings.h"

#define FORMS                                                                                      \
	"give one rate in Gb/s, as in --limit 399, or eight as mlnx_qos -r takes them, as in "     \
	"--limit 0,0,0,0,0,399,0,0"

static int parse_rate(const char *text, size_t length, int64_t *kbps, struct rs_error *err)
{
	int64_t bits_per_s;
	char figure[48];

	rs_copy_printable(figure, length < sizeof(figure) ? length + 1 : sizeof(figure), text);
	if (!rs_parse_rate(figure, &bits_per_s) || bits_per_s < 0 ||
	    bits_per_s / 1000 > RS_MAX_KBPS || bits_per_s % 1000)
		return rs_refuse(
			err, FORMS,
			"--limit takes rates in whole kb/s, up to a million Gb/s, not \"%s\"",
			figure);
	*kbps = bits_per_s / 1000;
	return 0;
}

int rs_parse_limit_arg(const char *text, struct rs_limit_arg *request, struct rs_error *err)
{
	size_t count = 1;

	for (const char *next = text; *next; next++)
		count += *next == ',';
	*request = (struct rs_limit_arg){ .is_list = count > 1 };
	if (count > 1 && count != RS_CLASSES)
		return rs_refuse(err, FORMS,
				 "a list for --limit has one rate for each of the %d traffic "
				 "classes, and this has %zu",
				 RS_CLASSES, count);
	for (size_t i = 0; i < count; i++, text += strcspn(text, ",") + 1)
		if (parse_rate(text, strcspn(text, ","),
			       request->is_list ? &request->list.kbps[i] : &request->kbps, err))
			return -err->code;
	return 0;
}
