/* The sysfs files that only NVIDIA's own driver, OFED, has. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "readers.h"

struct page {
	char text[4096];
	int error; /* Positive errno value; the text is then empty. */
};

static struct page read_page(const char *path)
{
	/* O_NONBLOCK, so that a FIFO in a --sysfs tree cannot hang us. */
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct page page = { "", 0 };

	if (fd < 0 || read(fd, page.text, sizeof(page.text) - 1) < 0)
		page.error = errno;
	if (fd >= 0)
		close(fd);
	return page;
}

/* Moves @text past the number. RS_UNKNOWN if there is none from 0 to @max. */
static int64_t next_number(const char **text, int64_t max)
{
	char *end;
	long long value = strtoll(*text, &end, 10);
	bool found = end != *text;

	*text = end;
	return found && value >= 0 && value <= max ? value : RS_UNKNOWN;
}

/* Under headings, each row begins with an index and its value. */
static void take_rows(const char *text, int64_t *values, int count, int64_t max)
{
	for (; text; text = strchr(text, '\n')) {
		int64_t index;

		text += *text == '\n';
		index = next_number(&text, count - 1);
		if (index != RS_UNKNOWN)
			values[index] = next_number(&text, max);
	}
}

static struct page read_qos_file(const struct rs_source_port *port, const struct rs_qos *qos,
				 const char *name)
{
	return read_page(
		rs_sysfs_netdev_file(port, qos->netdev, rs_path("qos/%s", name).text).text);
}

void rs_ofed_read_dcb(const struct rs_source_port *port, struct rs_qos *qos)
{
	struct page page = read_qos_file(port, qos, "maxrate");
	const char *text = page.text;

	for (int i = 0; page.text[0] && i < RS_CLASSES; i++)
		qos->maxrate_kbps[i] = next_number(&text, RS_MAX_KBPS);

	page = read_qos_file(port, qos, "trust");
	if (strncmp(page.text, "pcp", 3) == 0)
		qos->trust = RS_TRUST_PCP;
	else if (strncmp(page.text, "dscp", 4) == 0)
		qos->trust = RS_TRUST_DSCP;
	if (qos->trust == RS_TRUST_DSCP)
		take_rows(read_qos_file(port, qos, "dscp2prio").text, qos->dscp_priority, RS_DSCPS,
			  RS_PRIORITIES - 1);

	take_rows(read_qos_file(port, qos, "prio2buffer").text, qos->priority_buffer, RS_PRIORITIES,
		  RS_BUFFERS - 1);
	page = read_qos_file(port, qos, "buffer_size");
	take_rows(page.text, qos->buffer_bytes, RS_BUFFERS, UINT32_MAX);
	/* "Port buffer size = 262016" */
	text = strchr(page.text, '=');
	if (text) {
		text++;
		qos->total_buffer_bytes = next_number(&text, UINT32_MAX);
	}
}

void rs_ofed_read_override(const struct rs_source_port *port, struct rs_qos *qos)
{
	static const char global[] = "Global tclass=", rule[] = "tclass=";
	struct rs_path path =
		rs_sysfs_device_file(port, rs_path("tc/%u/traffic_class", port->port).text);
	struct page page = read_page(path.text);
	const char *text = page.text;
	int64_t rules = 0;

	if (!port->device[0])
		rs_qos_miss(qos, RS_QOS_OVERRIDE, "name it with -d",
			    "it belongs to an RDMA device, and none was found for this netdev");
	else if (!rs_is_folder(rs_sysfs_device_file(port, "").text))
		rs_qos_miss(qos, RS_QOS_OVERRIDE,
			    "in a container, mount the host's /sys and give it to --sysfs",
			    "%s is not in %s/class/infiniband", port->device,
			    rs_sysfs_root(port->sysfs));
	/* Other drivers have no such file, and no override. */
	else if (page.error && page.error != ENOENT)
		rs_qos_miss(qos, RS_QOS_OVERRIDE, "read it as root on the host",
			    "cannot read %s: %s", path.text, strerror(page.error));

	if (strncmp(text, global, strlen(global)) == 0) {
		text += strlen(global);
		qos->tos_override = next_number(&text, UINT8_MAX);
	}
	for (; (text = strstr(text, rule)); text++)
		qos->tos_rules = ++rules;
}
