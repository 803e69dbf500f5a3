/* The `qos` command: shows a host's settings, or those in saved mlnx_qos or dcb output. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "commands.h"
#include "import/saved_qos.h"
#include "qos/lease.h"
#include "qos/text.h"

struct qos_config {
	struct rs_qos_choice choice;
	const char *file;
	int64_t tos; /* Or RS_ANY. */
	bool json;
};

#define AT(field) offsetof(struct qos_config, field)

static const struct rs_option options[] = {
	{ .heading = "Options" },
	{ "ib-dev", 'd', RS_OPTION_TEXT, AT(choice.device), "DEVICE",
	  .help = "the RDMA device [all]" },
	{ "ib-port", 'i', RS_OPTION_INTEGER, AT(choice.port), "N", "the device's port", .min = 1,
	  .max = UINT8_MAX },
	{ "netdev", 0, RS_OPTION_TEXT, AT(choice.netdev), "NAME",
	  .help = "a netdev instead, which may be a VLAN or a bond" },
	{ "tos", 0, RS_OPTION_INTEGER, AT(tos), "N",
	  "the ToS byte to follow [the one that `run` would use]", .min = 0, .max = UINT8_MAX },
	{ "sysfs", 0, RS_OPTION_TEXT, AT(choice.sysfs), "ROOT",
	  .help = "read this tree, not /sys; DCB still comes from the kernel" },
	{ "from", 0, RS_OPTION_TEXT, AT(file), "FILE",
	  .help = "read saved mlnx_qos or dcb output instead; - is standard input" },
	{ "json", 0, RS_OPTION_FLAG, AT(json), .help = "print JSON" },
	{ 0 },
};

static const struct rs_syntax syntax = {
	"qos",
	"rocescope qos [OPTIONS]\n"
	"       rocescope qos restore [-d DEVICE] [-i N] [--netdev NAME]",
	"Show trust, PFC, ETS, buffers, rate limits and congestion control, and the path that a "
	"ToS takes through them. Only `restore` changes anything: it undoes the changes that "
	"a killed `ab` left.",
	options,
	.examples = "rocescope qos -d mlx5_0 --tos 106 # Show the priority and class of ToS 106\n"
		    "mlnx_qos -i eth0 | rocescope qos --from - # Explain the output of mlnx_qos\n",
};

/* Prints the settings and the path, or with --json adds them to @json. */
static void show(const struct qos_config *config, const struct rs_qos *qos, const char *nccl_ib_tc,
		 const struct rs_notifier *notifier, json_t *json)
{
	struct rs_default_tos choice = { (int)config->tos, "" };
	struct rs_qos_path path;

	if (config->tos == RS_ANY)
		choice = rs_qos_default_tos(qos, nccl_ib_tc, notifier);
	path = rs_qos_path(qos, choice.tos);
	if (config->json) {
		json_t *settings = rs_qos_to_json(qos);

		json_object_update(json, settings);
		json_decref(settings);
		json_object_set_new(json, "path", rs_qos_path_to_json(&path));
		json_object_set_new(json, "tos_reason",
				    json_string(choice.reason[0] ? choice.reason : "--tos"));
		return;
	}
	rs_print_qos(stdout, qos);
	if (choice.reason[0])
		printf("  Default ToS: %d (%s)\n", choice.tos, choice.reason);
	printf("  Path: %s\n", rs_qos_describe_path(&path).text);
}

static int show_file(const struct qos_config *config, json_t *list, struct rs_error *err)
{
	bool piped = strcmp(config->file, "-") == 0;
	FILE *in = piped ? stdin : fopen(config->file, "re");
	int code = errno, ret;
	struct rs_path name;
	struct rs_saved_qos saved;

	rs_copy_printable(name.text, sizeof(name.text), piped ? "standard input" : config->file);
	if (!in)
		return rs_refuse(err, "give --from a file that holds what mlnx_qos or dcb printed",
				 "cannot read %s: %s", name.text, strerror(code));
	ret = rs_saved_qos_read(in, name.text, &saved, err);
	fclose(in);
	if (ret)
		return ret;
	if (!config->json)
		printf("%s output in %s\n", saved.tool, name.text);
	else if (saved.qos.unseen[RS_QOS_DCB].why[0])
		rs_notify(&rs_to_stderr, "%s: %s", name.text, saved.qos.unseen[RS_QOS_DCB].why);
	json_array_append_new(list, json_object());
	/* The file is from another host, usually, so this one's NCCL_IB_TC does not apply. */
	show(config, &saved.qos, NULL, &rs_to_stderr, json_array_get(list, 0));
	return 0;
}

static void say_once(void *said, const char *text)
{
	if (!*(bool *)said)
		rs_notify(&rs_to_stderr, "%s", text);
	*(bool *)said = true;
}

static json_t *show_target(const struct qos_config *config, const struct rs_qos_target *target,
			   const struct rs_notifier *notifier)
{
	const struct rs_source_port port = { config->choice.sysfs, target->device, target->port,
					     target->netdev[0] ? target->netdev : NULL };
	json_t *json = json_pack("{ss? so ss}", "device", port.device[0] ? port.device : NULL,
				 "port", port.device[0] ? json_integer(port.port) : json_null(),
				 "link_layer", target->infiniband ? "InfiniBand" : "Ethernet");
	struct rs_qos qos;

	if (target->infiniband) {
		if (!config->json)
			printf("%s/%u is InfiniBand, which has no DCB: its subnet manager sets "
			       "QoS\n",
			       port.device, port.port);
		return json;
	}
	/* Only for the deadline of its first reading. */
	rs_qos_monitor_stop(rs_qos_monitor_start(&port, &qos));
	if (!config->json && port.device[0])
		printf("%s/%u%s%s\n", port.device, port.port, qos.netdev[0] ? " on " : "",
		       qos.netdev);
	else if (!config->json)
		puts(qos.netdev[0] ? qos.netdev : target->netdev);
	rs_warn_of_journal(&port, &rs_to_stderr);
	show(config, &qos, getenv("NCCL_IB_TC"), notifier, json);
	return json;
}

static int show_host(const struct qos_config *config, json_t *list, struct rs_error *err)
{
	struct rs_queue targets = RS_QUEUE_OF(struct rs_qos_target);
	const struct rs_qos_target *target;
	bool said = false;
	int ret = rs_check_sysfs(config->choice.sysfs, err);

	if (!ret)
		ret = rs_qos_find_targets(&config->choice, &targets, err);
	for (size_t i = 0; !ret && (target = rs_queue_at(&targets, i)); i++) {
		if (i && !config->json && !(target->infiniband && target[-1].infiniband))
			putchar('\n');
		json_array_append_new(list, show_target(config, target,
							&(struct rs_notifier){ say_once, &said }));
	}
	rs_queue_free(&targets);
	return ret;
}

int rs_command_qos(int argc, char **argv, struct rs_error *err)
{
	struct qos_config config = { .choice.port = RS_ANY, .tos = RS_ANY };
	const struct rs_qos_choice *choice = &config.choice;
	struct rs_arguments arguments;
	json_t *list, *all;
	int ret = rs_options_parse(&syntax, argc, argv, &config, &arguments, err);

	if (ret || arguments.help)
		return ret;
	if (arguments.operand && strcmp(arguments.operand, "restore") == 0)
		return config.file || config.json || config.tos != RS_ANY
			       ? rs_misused(&syntax, err,
					    "qos restore takes no --from, --tos or --json")
			       : rs_restore_limits(choice, err);
	if (arguments.operand)
		return rs_misused(
			&syntax, err,
			"qos takes a device after -d, a netdev after --netdev, and a file "
			"after --from");
	if (config.file &&
	    (choice->device || choice->netdev || choice->sysfs || choice->port != RS_ANY))
		return rs_misused(
			&syntax, err,
			"--from reads a file, so it takes no -d, -i, --netdev or --sysfs");
	list = json_array();
	all = json_pack("{so}", "ports", list);
	if (!all)
		return rs_out_of_memory(err);
	ret = config.file ? show_file(&config, list, err) : show_host(&config, list, err);
	if (!ret && config.json)
		rs_json_print(stdout, json_array_size(list) == 1 ? json_array_get(list, 0) : all);
	json_decref(all);
	return ret;
}
