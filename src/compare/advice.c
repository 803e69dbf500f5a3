/* What to do about the winner: the commands that apply it and keep it, or why there are none. */
#include "base/units.h"
#include "comparison_private.h"
#include "flow/settings.h"
#include "qos/host_setting.h"
#include "qos/mlx5_parameters.h"
#include "qos/settings.h"

/* Payload alone stays below this multiple of a limit, whichever headers the NIC's limiter counts.
 */
#define MAX_OVER_LIMIT 1.02

/* RS_UNKNOWN if the arm does not have it. */
static int64_t limit_kbps(const json_t *arm, size_t class)
{
	const json_t *gbps = rs_json_get_item(arm, "maxrate_gbps", class);
	double kbps = json_number_value(gbps) * RS_KBPS_PER_GBPS;

	return json_is_number(gbps) && kbps >= 0 && kbps <= (double)RS_MAX_KBPS ? llround(kbps)
										: RS_UNKNOWN;
}

/* A unit of systemd serves every driver. Of several scripts, it runs the first that works. */
static void add_boot_commands(json_t *comparison, const struct rs_host_setting *setting,
			      const struct rs_setting_commands *commands)
{
	const char *first = commands->scripts[0], *second = commands->scripts[1];
	struct rs_path unit = rs_path("rocescope-%s-%s.service", setting->device,
				      setting->file[0] ? setting->file : setting->kind->key);

	for (char *slash; (slash = strchr(unit.text, '/'));)
		*slash = '-';
	json_object_set_new(
		comparison, "boot_commands",
		json_pack("[ss]",
			  rs_path("printf '%%s\\n' '[Unit]' Wants=network-online.target "
				  "After=network-online.target '[Service]' Type=oneshot "
				  "\"ExecStart=/bin/sh -c '%s%s%s'\" '[Install]' "
				  "WantedBy=multi-user.target | sudo tee /etc/systemd/system/%s",
				  first, first[0] && second[0] ? " || " : "", second, unit.text)
				  .text,
			  rs_path("sudo systemctl enable %s", unit.text).text));
}

/* Returns how many commands it added. Each does the whole job. */
static size_t add_commands(json_t *comparison, const struct rs_host_setting *setting,
			   const union rs_host_value *from, const union rs_host_value *to)
{
	const struct rs_setting_commands commands = setting->kind->commands(setting, from, to);
	json_t *list = json_object_get(comparison, "commands");

	for (size_t i = 0; i < RS_COUNT_OF(commands.scripts); i++) {
		const char *script = commands.scripts[i];

		if (script[0])
			json_array_append_new(
				list, json_string(strchr(script, '>')
							  ? rs_path("sudo sh -c '%s'", script).text
							  : rs_path("sudo %s", script).text));
	}
	if (commands.note[0])
		rs_add_sentence(json_object_get(comparison, "notes"), "%s", commands.note);
	if (json_array_size(list))
		add_boot_commands(comparison, setting, &commands);
	return json_array_size(list);
}

static void explain_limit(json_t *comparison, const json_t *winner)
{
	struct rs_host_setting setting = rs_rate_limits;
	union rs_host_value from, to;
	size_t count;

	rs_copy_printable(
		setting.device, sizeof(setting.device),
		rs_json_get_word(rs_json_text_is(winner, "netdev", "") ? comparison : winner,
				 "netdev", "NETDEV"));
	for (size_t i = 0; i < RS_CLASSES; i++) {
		from.limits.kbps[i] = limit_kbps(arm_at(comparison, 0), i);
		to.limits.kbps[i] = limit_kbps(winner, i);
		if (to.limits.kbps[i] == RS_UNKNOWN)
			return;
	}
	count = add_commands(comparison, &setting, &from, &to);
	if (count)
		rs_add_sentence(json_object_get(comparison, "advice"),
				"This NIC enforced that limit. Set it %s",
				count > 1 ? "with either command:"
					  : "with dcb (mlnx_qos takes whole Gb/s only):");
}

static void explain_dcqcn(json_t *comparison, const json_t *winner)
{
	struct rs_host_setting setting;
	union rs_host_value to = { 0 };

	if (!rs_host_setting_from_json(json_object_get(winner, "host_setting"), &setting) ||
	    !setting.kind->files ||
	    !rs_parse_integer(rs_json_get_text(winner, "value"), to.numbers))
		return;
	add_commands(comparison, &setting, &to, &to);
	rs_add_sentence(
		json_object_get(comparison, "advice"),
		"This NIC took that value, in place of %.64s. It applies to every flow of the "
		"port, so try it under your real traffic too. Set it with:",
		rs_json_get_text(winner, "was"));
}

static void explain_flow(json_t *comparison, const json_t *winner)
{
	const char *name = rs_json_get_word(winner, "setting", "NAME");
	const char *value = rs_json_get_word(winner, "value", "VALUE");
	const struct rs_flow_setting *setting = rs_flow_setting_named(name);
	const char *key = setting ? setting->key : "";
	const char *variable = strcmp(key, "tos") == 0	 ? "NCCL_IB_TC"
			       : strcmp(key, "qps") == 0 ? "NCCL_IB_QPS_PER_CONNECTION"
							 : NULL;

	rs_add_sentence(
		json_object_get(comparison, "advice"),
		"Each application chooses this for its own QPs, so set %s to %s in yours.%s", name,
		value, variable ? " For NCCL:" : "");
	if (variable)
		rs_add_sentence(json_object_get(comparison, "commands"), "export %s=%s", variable,
				value);
}

static void explain_command(json_t *comparison, const json_t *winner)
{
	json_t *advice = json_object_get(comparison, "advice");
	const char *command = rs_json_get_text(winner, "command");
	json_t *printable = rs_json_text(command);

	rs_add_sentence(advice, "Your own command made that change, and it was undone. Whether it "
				"outlasts a reboot depends on what it sets.");
	/* With other characters in place of some, it would be another command. */
	if (printable && strcmp(command, json_string_value(printable)) == 0) {
		rs_add_sentence(advice, "Make it again with:");
		json_array_append(json_object_get(comparison, "commands"), printable);
	} else {
		rs_add_sentence(advice, "The arm in " RS_RUN_FILE " has the command.");
	}
	json_decref(printable);
}

static void explain_pacer(json_t *comparison, const json_t *arm)
{
	json_t *advice = json_object_get(comparison, "advice");

	if (rs_json_text_is(arm, "why", ""))
		rs_add_sentence(advice, "rocescope's pacer set that rate; whether this NIC can "
					"enforce it as a limit was not tested.");
	else
		rs_add_sentence(advice, "This NIC cannot enforce that limit: %s.",
				rs_json_get_text(arm, "why"));
	rs_add_sentence(advice, "The pacer slows no other program, so nothing is fixed yet.");
}

static bool ignores_limit(const json_t *arm)
{
	return rs_json_get_figure(arm, "applied_gbps") > 0 &&
	       rs_json_get_figure(arm, "mean_gbps") >
		       MAX_OVER_LIMIT * rs_json_get_figure(arm, "applied_gbps");
}

static void note_limits(json_t *comparison)
{
	json_t *notes = json_object_get(comparison, "notes");
	const json_t *arm;

	for (size_t i = 0; (arm = arm_at(comparison, i)); i++) {
		const char *name = rs_json_get_text(arm, "name");

		if (ignores_limit(arm))
			rs_add_sentence(notes,
					"%.64s carried %s, so its limit did not apply to the flow: "
					"`rocescope qos` shows which class the flow is in",
					name,
					rs_format_rate(rs_json_get_figure(arm, "mean_gbps")).text);
		else if (i && rs_json_text_is(comparison, "kind", "ab") &&
			 !rs_json_text_is(arm, "limiter", "none") &&
			 rs_json_get_figure(arm, "limit_gbps") == 0)
			rs_add_sentence(notes, "%.64s puts no limit on the flow's class", name);
	}
}

static void explain_simulation(json_t *comparison, const json_t *arm)
{
	json_t *advice = json_object_get(comparison, "advice");

	rs_add_sentence(advice, "This was simulated, and no NIC enforced that limit.");
	if (rs_json_get_figure(arm, "limit_gbps") > 0)
		rs_add_sentence(advice, "On the real host, run: rocescope ab HOST --limit %.9g",
				rs_json_get_figure(arm, "limit_gbps"));
}

static void explain_simulated_value(json_t *comparison, const json_t *arm)
{
	json_t *advice = json_object_get(comparison, "advice");
	const char *name = rs_json_get_word(arm, "setting", "NAME");

	rs_add_sentence(advice, "This was simulated, and no NIC took that value.");
	if (rs_json_text_is(arm, "kind", "flow") || rs_mlx5_parameter_named(name))
		rs_add_sentence(advice, "On the real host, run: rocescope ab HOST --vary %s=%s",
				name, rs_json_get_word(arm, "value", "VALUE"));
	else
		rs_add_sentence(advice, "On the real fabric, try it with --arm and --undo.");
}

static void advise_on_limit(json_t *comparison, const json_t *winner)
{
	/* With the first arm's own limit, it won by some other setting. */
	if (rs_json_text_is(winner, "limiter", "none") || ignores_limit(winner) ||
	    rs_json_get_figure(winner, "applied_gbps") ==
		    rs_json_get_figure(arm_at(comparison, 0), "applied_gbps"))
		return;
	if (rs_json_get_flag(comparison, "simulated") ||
	    rs_json_text_is(winner, "limiter", "simulated"))
		explain_simulation(comparison, winner);
	else if (rs_json_text_is(winner, "limiter", "pacer"))
		explain_pacer(comparison, winner);
	else if (rs_json_text_is(winner, "limiter", "nic"))
		explain_limit(comparison, winner);
}

void rs_comparison_advise(json_t *comparison, const json_t *winner)
{
	note_limits(comparison);
	json_object_set_new(comparison, "boot_commands", json_array());
	if (!winner || rs_json_get_flag(comparison, "confounded"))
		return;
	if (rs_json_get_flag(comparison, "simulated") && !rs_json_text_is(winner, "setting", ""))
		explain_simulated_value(comparison, winner);
	else if (rs_json_text_is(winner, "kind", "dcqcn"))
		explain_dcqcn(comparison, winner);
	else if (rs_json_text_is(winner, "kind", "flow"))
		explain_flow(comparison, winner);
	else if (rs_json_text_is(winner, "kind", "command"))
		explain_command(comparison, winner);
	else
		advise_on_limit(comparison, winner);
}
