/*
 * A line is taken as its words and numbers, and a phrase may begin anywhere in it. Indentation,
 * punctuation, Markdown and a prefix from pdsh or a log then make no difference.
 */
#include "import/saved_qos.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "qos/settings.h"
#include "qos_rules.h"

enum { MAX_BYTES = 1 << 20 };

#define SAVE_IT_AGAIN                                                                              \
	"give what `mlnx_qos -i NETDEV`, or `dcb` without -j, prints of one netdev, unedited"

static const struct tool {
	const char *name;
	const struct rs_qos_rule *rules;
	const char *save_all;
	bool hides_unused_classes;
} tools[] = {
	{ "mlnx_qos", rs_mlnx_qos_rules, "save all that mlnx_qos prints", true },
	{ "dcb", rs_dcb_rules,
	  "save `for o in pfc ets app maxrate buffer; do dcb $o show dev NETDEV; done`; it shows "
	  "the trust state only where that is dscp",
	  false },
};

bool rs_qos_set_once(struct rs_qos_reader *reader, int64_t *place, int64_t value)
{
	reader->repeated = *place != RS_UNKNOWN;
	*place = value;
	return !reader->repeated;
}

bool rs_qos_take_numbers(struct rs_qos_reader *reader, int64_t *places, int count, int64_t max)
{
	for (int i = 0; i < count; i++, rs_words_next(&reader->words)) {
		int64_t value = strtoll(reader->words.word, NULL, 10);

		if (!rs_words_at_number(&reader->words) || value > max ||
		    !rs_qos_set_once(reader, &places[i], value))
			return false;
	}
	return true;
}

bool rs_qos_skip_line(struct rs_qos_reader *reader)
{
	reader->words = (struct rs_word_cursor){ .at = "" };
	return true;
}

static const struct rs_qos_rule *take_phrase(struct rs_qos_reader *reader)
{
	for (const struct rs_qos_rule *rule = reader->rules; rule->phrase; rule++) {
		struct rs_word_cursor ahead = reader->words;

		/* Comparing first letters rejects nearly every word cheaply. */
		if (reader->words.word[0] == rule->phrase[0] &&
		    rs_words_take(&ahead, rule->phrase) && (!rule->fits || rule->fits(ahead))) {
			reader->words = ahead;
			return rule;
		}
	}
	return NULL;
}

/* The rule that @line breaks, or NULL. */
static const struct rs_qos_rule *read_line(struct rs_qos_reader *reader, const char *line)
{
	reader->words.at = line;
	for (rs_words_next(&reader->words); reader->words.word[0];) {
		const struct rs_qos_rule *rule = take_phrase(reader);

		if (!rule)
			rs_words_next(&reader->words);
		else if (!rule->read(reader))
			return rule;
	}
	return NULL;
}

/* Cuts @text up. */
static int read_lines(struct rs_qos_reader *reader, char *text, const char *name,
		      struct rs_error *err)
{
	const char *line_end = strchr(text, '\n') ? "\n" : "\r";

	for (size_t number = 1; text; number++) {
		char *line = strsep(&text, line_end), shown[100];
		const struct rs_qos_rule *broken = read_line(reader, line);

		if (!broken)
			continue;
		line[strcspn(line, "\r")] = '\0';
		rs_copy_printable(shown, sizeof(shown), line + strspn(line, " \t"));
		if (reader->repeated)
			return rs_refuse(err, "keep one output in a file",
					 "line %zu of %s, \"%s\", gives a setting a second time",
					 number, name, shown);
		return rs_refuse(err, SAVE_IT_AGAIN, "line %zu of %s, \"%s\", is not like \"%s\"",
				 number, name, shown, broken->form);
	}
	return 0;
}

static bool all_known(const int64_t *values, int count)
{
	for (int i = 0; i < count; i++)
		if (values[i] == RS_UNKNOWN)
			return false;
	return true;
}

static bool has_settings(const struct rs_qos *qos)
{
	bool any = qos->pfc != RS_UNKNOWN || qos->trust != RS_UNKNOWN;

	for (int i = 0; i < RS_CLASSES; i++)
		any |= qos->maxrate_kbps[i] != RS_UNKNOWN || qos->priority_class[i] != RS_UNKNOWN;
	return any;
}

static void note_gaps(const struct tool *tool, struct rs_qos *qos)
{
	bool all_placed = all_known(qos->priority_class, RS_PRIORITIES);

	/* A class that has no priority limits nothing. */
	for (int i = 0; tool->hides_unused_classes && all_placed && i < RS_CLASSES; i++)
		if (qos->maxrate_kbps[i] == RS_UNKNOWN)
			qos->maxrate_kbps[i] = 0;
	if (!qos->unseen[RS_QOS_DCB].why[0] &&
	    (!all_placed || qos->pfc == RS_UNKNOWN || qos->trust == RS_UNKNOWN ||
	     !all_known(qos->maxrate_kbps, RS_CLASSES)))
		rs_qos_miss(qos, RS_QOS_DCB, tool->save_all, "the text lacks %s",
			    qos->trust == RS_UNKNOWN ? "the trust state"
			    : qos->pfc == RS_UNKNOWN ? "the PFC table"
			    : !all_placed	     ? "the class of some priorities"
						     : "the rate limits");
	rs_qos_miss(qos, RS_QOS_OVERRIDE, "run `rocescope qos` on that host",
		    "%s does not print it", tool->name);
	qos->unseen[RS_QOS_CONGESTION] = qos->unseen[RS_QOS_OVERRIDE];
}

/* The first tool whose phrases give a setting wrote @text. */
static int read_text(const char *text, const char *name, struct rs_saved_qos *saved,
		     struct rs_error *err)
{
	for (size_t i = 0; i < RS_COUNT_OF(tools); i++) {
		struct rs_qos_reader reader = { .rules = tools[i].rules,
						.in_class = RS_UNKNOWN,
						.qos = &saved->qos };
		char *copy = strdup(text);
		int ret;

		*saved = (struct rs_saved_qos){ tools[i].name, rs_qos_unknown() };
		ret = copy ? read_lines(&reader, copy, name, err) : rs_out_of_memory(err);
		free(copy);
		if (ret)
			return ret;
		if (has_settings(&saved->qos) || saved->qos.unseen[RS_QOS_DCB].why[0]) {
			note_gaps(&tools[i], &saved->qos);
			return 0;
		}
	}
	return rs_refuse(err, SAVE_IT_AGAIN ", or run `rocescope qos` on that host",
			 "%s is not output of mlnx_qos or dcb: it has no trust state, PFC table or "
			 "traffic classes",
			 name);
}

int rs_saved_qos_read(FILE *in, const char *name, struct rs_saved_qos *saved, struct rs_error *err)
{
	char *text = malloc(MAX_BYTES + 1);
	size_t size = text ? fread(text, 1, MAX_BYTES + 1, in) : 0;
	int ret;

	if (!text)
		return rs_out_of_memory(err);
	if (ferror(in)) {
		ret = rs_refuse(err, SAVE_IT_AGAIN, "cannot read %s: %s", name, strerror(errno));
	} else if (size > MAX_BYTES) {
		ret = rs_refuse(err, SAVE_IT_AGAIN, "%s is larger than 1 MiB", name);
	} else if (memchr(text, '\0', size)) {
		ret = rs_refuse(err, "save it as text in UTF-8",
				"%s is not plain text: it is binary, or in UTF-16", name);
	} else {
		text[size] = '\0';
		ret = read_text(text, name, saved, err);
	}
	free(text);
	return ret;
}
