#include "snapshot_line.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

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

static const char *known_in(const char *source, const char *name)
{
	return rs_counter_lookup(source, name)->ours ? source : NULL;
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

bool rs_parse_snapshot_counter(const char *text, struct rs_snapshot_counter *counter)
{
	/* bnxt_en numbers its rings: "[0]: rx_discards: 5". */
	size_t ring = text[0] == '[' ? strspn(text, "[]: " DIGITS) : 0;
	size_t length = ring + strspn(text + ring, LETTERS DIGITS "_-./ ");
	char path[MAX_PATH_BYTES], *name;
	const char *value;
	bool spaced;

	*counter = (struct rs_snapshot_counter){ .has_colon = text[length] == ':' };
	if (!text[length])
		while (length && text[length - 1] != ' ')
			length--;
	else if (text[length] != ':' && text[length] != '=')
		return false;
	value = text + length + (text[length] == ':' || text[length] == '=');
	spaced = *value == ' ';
	value += strspn(value, " ");
	while (length && text[length - 1] == ' ')
		length--;
	if (!length || length >= sizeof(path) || !text[ring] || !strchr(LETTERS "./", text[ring]) ||
	    (ring && (ring < 4 || text[ring - 2] != ':' || text[ring - 3] != ']' ||
		      strchr(text, ':') != text + ring - 2)))
		return false;
	snprintf(path, sizeof(path), "%.*s", (int)length, text);
	name = strrchr(path, '/');
	if (name) {
		*name = '\0';
		if (strchr(path, ' '))
			return false;
		read_folder(path, counter);
	}
	snprintf(counter->name, sizeof(counter->name), "%.*s", RS_LOG_NAME_SIZE - 1,
		 name ? name + 1 : path);
	/* Both have a tx_bytes. ethtool puts a space after its colon, and grep does not. */
	if (!counter->source && spaced)
		counter->source = known_in(RS_SOURCE_ETHTOOL, counter->name);
	for (const char *const *source = (const char *const[]){ RS_SOURCE_DRIVER, RS_SOURCE_PORT,
								RS_SOURCE_ETHTOOL, NULL };
	     !counter->source && *source; source++)
		counter->source = known_in(*source, counter->name);
	counter->has_value = parse_whole(value, strlen(value), &counter->value);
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
