#include "senders.h"

#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define DIGITS "0123456789"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
/* What dshbak and clush -b put above and below a host's name. */
#define HEADING_RULE "---------------"
/* A longer number is a time. */
enum { MAX_RANK_DIGITS = 6, MAX_PREFIX_BYTES = 160, MAX_SENDERS = 100000 };

typedef char name_text[sizeof(((struct rs_log_sender *)NULL)->name)];

static size_t span_of_name(const char *at)
{
	size_t length = 0;

	while (isalnum((unsigned char)at[length]) || (at[length] && strchr("-_./@", at[length])))
		length++;
	return length;
}

static void set_name(name_text name, const char *at, size_t length)
{
	bool is_rank = strspn(at, DIGITS) >= length;

	snprintf(name, sizeof(name_text), "%s%.*s", is_rank ? "rank " : "", (int)length, at);
}

/* Skips dates and times, as `ts` or a CI system puts before a line. An address is neither. */
static const char *skip_times(const char *at)
{
	for (;;) {
		const char *word = at + strspn(at, " \t"), *inner = word + (*word == '[');
		size_t length = strspn(inner, DIGITS "-:.,TZ+"), digits = strspn(inner, DIGITS);
		bool is_time =
			digits > MAX_RANK_DIGITS ||
			(digits == 2 && inner[2] == ':' && isdigit((unsigned char)inner[3])) ||
			(digits == 4 && inner[4] == '-');

		if (!is_time)
			return word;
		at = inner + length + (inner[length] == ']');
	}
}

/* Open MPI's "[1,3]<stdout>:", in which a job's name may stand for the 1. */
static const char *read_mpi_tag(const char *line, name_text name)
{
	const char *end = strstr(line, "]<std"), *rank = end,
		   *colon = end ? strstr(end, ">:") : NULL;

	if (!colon)
		return NULL;
	while (rank > line && isdigit((unsigned char)rank[-1]))
		rank--;
	set_name(name, rank, (size_t)(end - rank));
	return colon + 2;
}

/* "n2: " of pdsh and clush, " 3: " of srun, "[3] " of MPICH and "n2 | " of Compose. */
static const char *read_label(const char *line, name_text name)
{
	const char *at = skip_times(line), *end;
	bool bracketed = *at == '[';
	size_t length = span_of_name(at += bracketed);

	end = at + length;
	if (bracketed ? *end != ']' : *end != ':' && end[strspn(end, " ")] != '|')
		return NULL;
	/* "host:1234:1234" starts a message of NCCL, and "[12.5]" is a time. */
	if (!length || (*end == ':' && isdigit((unsigned char)end[1])) ||
	    (bracketed && strspn(at, DIGITS) < length && strspn(at, DIGITS ".") == length))
		return NULL;
	set_name(name, at, length);
	end += strspn(end, " ") + 1;
	return end + (bracketed && *end == ':');
}

/* The length of the prefix of the @length bytes at @line; 0 if there is none. */
static size_t read_prefix(const char *line, size_t length, name_text name)
{
	char start[MAX_PREFIX_BYTES];
	const char *end;

	snprintf(start, sizeof(start), "%.*s",
		 (int)(length < sizeof(start) ? length : sizeof(start)), line);
	end = read_mpi_tag(start, name);
	if (!end)
		end = read_label(start, name);
	return end ? (size_t)(end - start) : 0;
}

/* A name between two short rules, or the "==> name <==" of head and tail, names the lines below. */
static void read_heading(const char *line, name_text name)
{
	size_t dashes = strspn(line, "-"), length;
	const char *next = line + dashes + strspn(line + dashes, "\r\n");

	if (strncmp(line, "==> ", 4) == 0)
		set_name(name, line + 4, strcspn(line + 4, " \r\n"));
	if (dashes < strlen(HEADING_RULE) || dashes > strlen(HEADING_RULE) + 1)
		return;
	length = strcspn(next, "\r\n");
	if (isalnum((unsigned char)*next) &&
	    strspn(next + length + strspn(next + length, "\r\n"), "-") == dashes)
		set_name(name, next, strcspn(next, " \r\n"));
}

/* NULL when memory runs out. */
static struct rs_log_sender *sender_named(struct rs_queue *senders, json_t *indexes,
					  const char *raw)
{
	struct rs_log_sender sender = { .size = 0 };
	const json_t *index;

	rs_copy_printable(sender.name, sizeof(sender.name), raw);
	index = json_object_get(indexes, sender.name);
	if (index)
		return rs_queue_at(senders, (size_t)json_integer_value(index));
	if (json_object_set_new(indexes, sender.name, json_integer((json_int_t)senders->count)) ||
	    !rs_queue_push(senders, &sender))
		return NULL;
	return rs_queue_at(senders, senders->count - 1);
}

static bool append(struct rs_log_sender *sender, const char *text, size_t length)
{
	if (sender && sender->size + length >= sender->capacity) {
		size_t capacity = 2 * (sender->size + length) + 1;
		char *grown = realloc(sender->text, capacity);

		if (!grown)
			return false;
		sender->text = grown;
		sender->capacity = capacity;
	}
	if (!sender)
		return false;
	memcpy(sender->text + sender->size, text, length);
	sender->size += length;
	return true;
}

int rs_split_by_sender(const char *text, size_t size, struct rs_queue *senders,
		       struct rs_error *err)
{
	const char *line = text, *end = text + size;
	json_t *indexes = json_object();
	bool fits = append(sender_named(senders, indexes, ""), "", 0);
	name_text heading = "";

	if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		line += strlen(BYTE_ORDER_MARK);
	while (fits && line < end && senders->count < MAX_SENDERS) {
		size_t length = strcspn(line, "\r\n"), prefix;
		name_text name;

		read_heading(line, heading);
		prefix = heading[0] ? 0 : read_prefix(line, length, name);
		length += line + length < end;
		length += line[length - 1] == '\r' && line[length] == '\n';
		fits = append(sender_named(senders, indexes, prefix ? name : heading),
			      line + prefix, length - prefix);
		line += length;
	}
	json_decref(indexes);
	if (fits && line < end)
		return rs_refuse(err, "split the log, or cut out the part in question",
				 "the log's lines begin with more than %d different prefixes",
				 MAX_SENDERS);
	return fits ? 0 : rs_out_of_memory(err);
}

void rs_senders_free(struct rs_queue *senders)
{
	for (size_t i = 0; i < senders->count; i++)
		free(((struct rs_log_sender *)rs_queue_at(senders, i))->text);
	rs_queue_free(senders);
}
