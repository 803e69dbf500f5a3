#include "watch_ports.h"

#include <string.h>

#include "report/ranking.h"
#include "run_kinds.h"

#define KIND "ports"

struct rs_path rs_port_folder(const char *parent, const struct rs_listed_port *port)
{
	return rs_path("%s/%s-%u", parent, port->device, port->number);
}

int rs_save_port_list(const char *parent, const struct rs_watch_target *targets, size_t count,
		      struct rs_error *err)
{
	json_t *folders = json_array();
	json_t *manifest = rs_manifest_create(
		KIND, json_pack("{sb so}", "simulated", false, "folders", folders));
	int ret;

	for (size_t i = 0; manifest && i < count; i++)
		json_array_append_new(folders,
				      json_string(strrchr(targets[i].folder.text, '/') + 1));
	ret = rs_manifest_claim(parent, manifest, err);
	json_decref(manifest);
	return ret;
}

static json_t *describe_port(const struct rs_report *report, const char *name)
{
	const json_t *host = rs_run_host(&report->run, "local");
	json_t *port =
		json_pack("{so sI so}", "device", rs_json_text(rs_json_get_text(host, "device")),
			  "port", rs_json_get_integer(host, "port"), "folder", rs_json_text(name));

	json_object_update_new(port, rs_report_to_json(report));
	return port;
}

static int add_port(const char *parent, const struct rs_show_options *show, const char *name,
		    json_t *ports, struct rs_error *err)
{
	struct rs_path folder = rs_path("%s/%s", parent, name ? name : "");
	struct rs_report report;
	int ret;

	if (!name || strchr(name, '/'))
		return rs_refuse(err, "analyze each port's folder by itself",
				 "%s/" RS_RUN_FILE " lists something that is not a folder's name",
				 parent);
	ret = rs_open_report(folder.text, show->read, NULL, &report, err);
	if (ret)
		return ret;
	json_array_append_new(ports, describe_port(&report, name));
	if (show->out)
		ret = rs_save_results(&report, folder.text, err);
	rs_report_close(&report);
	return ret;
}

static int publish(const char *parent, const struct rs_show_options *show, json_t *ports,
		   struct rs_error *err)
{
	json_t *json = json_pack("{sb sO}", "simulated", false, "ports", ports);
	int ret = rs_rank_ports(ports, err);

	if (!ret && show->out)
		ret = rs_json_save(rs_path("%s/" RS_REPORT_FILE, parent).text, json, err);
	if (!ret && show->out)
		ret = rs_replace_file(rs_path("%s/" RS_REPORT_TEXT_FILE, parent).text,
				      rs_print_ranking, ports, err);
	if (show->json)
		rs_json_print(stdout, json);
	else
		rs_print_ranking(stdout, ports);
	json_decref(json);
	return ret;
}

/* One port that cannot be read must not hide the others. */
static int report(const char *parent, const struct rs_show_options *show, struct rs_error *err)
{
	json_t *manifest = rs_manifest_load(parent, NULL, err), *ports = json_array();
	const json_t *folders = json_object_get(manifest, "folders");
	struct rs_error later;
	int ret = manifest ? 0 : -err->code;

	for (size_t i = 0; i < json_array_size(folders); i++) {
		const char *name = json_string_value(json_array_get(folders, i));

		if (!add_port(parent, show, name, ports, &later))
			continue;
		if (ret && strcmp(err->cause, later.cause) != 0)
			rs_print_error(err);
		*err = later;
		ret = -err->code;
	}
	if (json_array_size(ports) && publish(parent, show, ports, ret ? &later : err))
		ret = -err->code;
	if (manifest && !json_array_size(folders))
		ret = rs_refuse(err, "analyze each port's folder by itself",
				"%s/" RS_RUN_FILE " lists no port", parent);
	json_decref(ports);
	json_decref(manifest);
	return ret;
}

static int show_ports(const char *folder, const struct rs_show_options *show, struct rs_error *err)
{
	if (show->out || rs_has_thresholds(show->thresholds))
		return rs_refuse(err, "give one port's folder, below it",
				 "%s holds several ports, and --out and --fail-* take one", folder);
	return report(folder, show, err);
}

const struct rs_kind rs_ports_kind = { .name = KIND, .show = show_ports };

int rs_save_and_report_on_ports(const char *parent, bool json, struct rs_error *err)
{
	return report(parent, &(struct rs_show_options){ RS_WHOLE_INPUT, parent, .json = json },
		      err);
}
