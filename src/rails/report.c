/* A folder of rails, read back as a row for each. */
#include <string.h>

#include "rails/rails.h"

/* A PCI address less its function, which the ports of one card have in common. */
static json_t *card_of(const json_t *host)
{
	const char *address = rs_json_get_text(host, "pci_address");

	return strchr(address, '.') ? json_stringn(address, strcspn(address, ".")) : NULL;
}

static json_t *port_of(const json_t *host)
{
	const json_t *port = json_object_get(host, "port");

	return port ? rs_json_text(rs_path("%s/%lld", rs_json_get_text(host, "device"),
					   json_integer_value(port))
					   .text)
		    : NULL;
}

static json_t *read_rail(const char *folder, const json_t *entry)
{
	const json_t *hosts = json_object_get(entry, "hosts");
	const json_t *local = json_object_get(hosts, "local"),
		     *remote = json_object_get(hosts, "remote");

	return json_pack("{so so? so? so? sO? sO? so so sO?}", "name",
			 rs_json_text(rs_json_get_text(entry, "name")), "far_port", port_of(remote),
			 "card", card_of(local), "far_card", card_of(remote), "pcie_root_port",
			 json_object_get(entry, "pcie_root_port"), "numa_node",
			 json_object_get(entry, "numa_node"), "alone",
			 rs_step_figures(folder, json_object_get(entry, "alone")), "together",
			 rs_step_figures(folder, json_object_get(entry, "together")), "hosts",
			 json_object_get(entry, "hosts"));
}

json_t *rs_rails_report(const char *folder, struct rs_error *err)
{
	json_t *report = rs_steps_load(folder, "rails", RS_MAX_RAILS, err), *rails, *entry;
	size_t i;

	if (!report)
		return NULL;
	rails = json_array();
	json_array_foreach(json_object_get(report, "rails"), i, entry)
		json_array_append_new(rails, read_rail(folder, entry));
	json_object_set_new(report, "rails", rails);
	rs_judge_rails(report);
	return report;
}
