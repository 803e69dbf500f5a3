#include "sources/facts.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/text.h"
#include "sysfs.h"

static void set_text(json_t *facts, const char *key, const char *text)
{
	char clean[128];

	rs_copy_printable(clean, sizeof(clean), text);
	if (clean[0])
		json_object_set_new(facts, key, json_string(clean));
}

/* Sets the last part of the path that the link @name leads to. */
static void set_link_target(json_t *facts, const char *key, const struct rs_source_port *port,
			    const char *name)
{
	struct rs_path target;

	if (realpath(rs_sysfs_device_file(port, name).text, target.text))
		set_text(facts, key, strrchr(target.text, '/') + 1);
}

json_t *rs_host_facts(const struct rs_source_port *port)
{
	json_t *facts = json_object();
	struct utsname host;
	char text[128];

	if (uname(&host) == 0) {
		set_text(facts, "hostname", host.nodename);
		set_text(facts, "kernel", host.release);
	}
	set_link_target(facts, "driver", port, "device/driver");
	set_link_target(facts, "pci_address", port, "device");
	if (rs_read_line(rs_sysfs_device_file(port, "fw_ver").text, text, sizeof(text)))
		set_text(facts, "firmware", text);
	if (rs_read_line(rs_sysfs_device_file(port, "hca_type").text, text, sizeof(text)))
		set_text(facts, "model", text);
	/* "400 Gb/sec (4X NDR)" */
	if (rs_read_line(rs_sysfs_port_file(port, "rate").text, text, sizeof(text)) &&
	    strtod(text, NULL) > 0)
		json_object_set_new(facts, "link_gbps", json_real(strtod(text, NULL)));
	return facts;
}
