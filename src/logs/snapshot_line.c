#include "snapshot_line.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "sources/counter_names.h"
#include "sources/sample.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum { MAX_PATH_BYTES = 256 };

void rs_name_rdma_port(char out[RS_LOG_NAME_SIZE], const char *device, size_t length, long port)
{
	snprintf(out, RS_LOG_NAME_SIZE, port > 1 ? "%.*s/%ld" : "%.*s", (int)length, device, port);
}

static bool parse_whole(const char *text, size_t length, uint64_t *value)
{
	errno = 0;
	*value = strtoull(text, NULL, 10);
	return length && strspn(text, DIGITS) == length && !errno;
}

/* .../DEVICE/ports/1/hw_counters, .../DEVICE/ports/1/counters or .../NETDEV/statistics */
static void read_folder(const char *folder, struct rs_snapshot_counter *counter)
{
	const char *ports = strstr(folder, "/ports/"), *netdev = strstr(folder, "/statistics");
	const char *end = ports ? ports : netdev, *start = end;

	while (start && start > folder && start[-1] != '/')
		start--;
	if (end)
		rs_name_rdma_port(counter->device, start, (size_t)(end - start),
				  ports ? strtol(ports + strlen("/ports/"), NULL, 10) : 1);
	if (strstr(folder, "statistics"))
		counter->source = RS_SOURCE_NETDEV;
	else if (strstr(folder, "hw_counters"))
		counter->source = RS_SOURCE_DRIVER;
	else if (strstr(folder, "counters"))
		counter->source = RS_SOURCE_PORT;
}

/* @label is a name, a path, or a port and a name: "eth2 tx_bytes". */
static bool read_label(char *label, struct rs_snapshot_counter *counter)
{
	char *slash = strrchr(label, '/'), *space = strchr(label, ' '), *name = label;

	if (slash && space && space < slash)
		return false;
	if (slash) {
		*slash = '\0';
		read_folder(label, counter);
		name = slash + 1;
	} else if (space && label[0] != '[' && label + strcspn(label, DIGITS) < space) {
		rs_name_rdma_port(counter->device, label, (size_t)(space - label), 1);
		name = space + strspn(space, " ");
	}
	snprintf(counter->name, sizeof(counter->name), "%.*s", RS_LOG_NAME_SIZE - 1, name);
	return true;
}

/* Two sources have a tx_bytes. ethtool puts a space after its colon, and grep does not. */
static const char *source_of(const char *name, bool spaced)
{
	static const char *const sources[] = { RS_SOURCE_ETHTOOL, RS_SOURCE_DRIVER, RS_SOURCE_PORT,
					       RS_SOURCE_ETHTOOL };

	for (size_t i = !spaced; i < RS_COUNT_OF(sources); i++)
		if (rs_counter_lookup(sources[i], name)->ours)
			return sources[i];
	return NULL;
}

static const char *next_counter(const char *after_value)
{
	const char *name = after_value + strspn(after_value, " ,;");
	const char *end = name + strspn(name, LETTERS DIGITS "_-./");

	return name > after_value && strspn(name, LETTERS "/") && *end && strchr(":=", *end) ? name
											     : NULL;
}

bool rs_parse_snapshot_counter(const char *text, struct rs_snapshot_counter *counter)
{
	char label[MAX_PATH_BYTES];
	const char *value;
	size_t length;
	int ring = 0;

	/* bnxt_en numbers its rings: "[0]: rx_discards: 5". */
	if (text[0] == '[' && sscanf(text, "[%*4[0-9]]: %n", &ring) == EOF)
		ring = 0;
	length = (size_t)ring + strspn(text + ring, LETTERS DIGITS "_-./ ");
	*counter = (struct rs_snapshot_counter){ .has_colon = text[length] == ':' };
	if (!strspn(text + ring, LETTERS "./") || !strchr(":=", text[length]))
		return false;
	if (!text[length])
		while (length && text[length] != ' ')
			length--;
	value = text + length + 1;
	while (length && text[length - 1] == ' ')
		length--;
	if (!length || length >= sizeof(label))
		return false;
	snprintf(label, sizeof(label), "%.*s", (int)length, text);
	if (!read_label(label, counter))
		return false;
	if (!counter->source)
		counter->source = source_of(counter->name, *value == ' ');
	value += strspn(value, " ");
	length = strspn(value, DIGITS);
	counter->next = next_counter(value + length);
	counter->has_value =
		parse_whole(value, counter->next ? length : strlen(value), &counter->value);
	return true;
}

bool rs_take_rdma_counter(const char **at, struct rs_snapshot_counter *counter)
{
	const char *name = *at + strspn(*at, " "), *end = name;

	for (const char *word = name; *word; word = end + strspn(end, " ")) {
		size_t length = strcspn(word, " ");

		if (word > name && parse_whole(word, length, &counter->value)) {
			snprintf(counter->name, sizeof(counter->name), "%.*s", (int)(end - name),
				 name);
			counter->source = RS_SOURCE_DRIVER;
			*at = word + length;
			return true;
		}
		end = word + length;
	}
	return false;
}
