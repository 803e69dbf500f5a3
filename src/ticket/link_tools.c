/* What ethtool and lldpcli say now about the recorded ports of this host. */
#include <errno.h>
#include <stdlib.h>

#include "base/subprocess.h"
#include "draft.h"

#define NETDEV "NETDEV"

enum { TIMEOUT_MS = 10000, MAX_OUTPUT_BYTES = 1 << 20, MAX_HOSTS_NAMED = 4 };

/*
 * Keeps the decoded lines, "Vendor SN : MT2219FT04711". A module that ethtool cannot decode is
 * printed in hex, where a serial number cannot be found.
 */
static void reduce_optics(struct rs_redactor *redactor, char *text, FILE *out)
{
	for (char *line; (line = strtok_r(text, "\n", &text));) {
		char *colon = strstr(line, " : ");
		struct rs_line label = { "" }, value = { "" };

		if (!colon)
			continue;
		RS_SAY(label, "%.*s", (int)(colon - line), line);
		RS_SAY(value, "%s", colon + strspn(colon, " :"));
		for (size_t end = strlen(value.text); end && value.text[end - 1] == ' ';)
			value.text[--end] = '\0';
		if (strstr(label.text, " SN") || strcasestr(label.text, "serial"))
			value = rs_printable(rs_redactor_alias(redactor, RS_SERIAL, value.text));
		fprintf(out, "%s : %s\n", label.text, value.text);
	}
}

/* lldpcli's json0 wraps every value in a list. */
static const json_t *first(const json_t *object, const char *key)
{
	return rs_json_get_item(object, key, 0);
}

/* Keeps the switch, its port and DCBX. Descriptions and vendors' TLVs may name anything. */
static void reduce_neighbours(struct rs_redactor *redactor, char *text, FILE *out)
{
	json_t *all = json_loads(text, 0, NULL);
	const json_t *link, *tlv;

	for (size_t i = 0; (link = rs_json_get_item(first(all, "lldp"), "interface", i)); i++) {
		const char *name = rs_json_get_text(first(first(link, "chassis"), "name"), "value");
		json_t *kept = json_pack(
			"{ss ss ss s[]}", "interface", rs_json_get_text(link, "name"), "switch",
			name, "port", rs_json_get_text(first(first(link, "port"), "id"), "value"),
			"dcbx");

		rs_redactor_add(redactor, RS_HOST_NAME, name);
		for (size_t j = 0;
		     (tlv = rs_json_get_item(first(link, "unknown-tlvs"), "unknown-tlv", j)); j++)
			if (rs_json_text_is(tlv, "oui", "00,80,C2") &&
			    rs_has_word("9 10 11 12", rs_json_get_text(tlv, "subtype")))
				json_array_append(json_object_get(kept, "dcbx"), (json_t *)tlv);
		rs_json_print(out, kept);
		json_decref(kept);
	}
	json_decref(all);
}

static const struct tool {
	const char *what, *file;
	const char *argv[9];
	/* For --redact: writes what can be redacted, and gives the redactor the names in it. */
	void (*reduce)(struct rs_redactor *redactor, char *text, FILE *out);
} tools[] = {
	{ "optics", "optics.txt", { "ethtool", "-m", NETDEV }, reduce_optics },
	{ "FEC", "fec.txt", { "ethtool", "--show-fec", NETDEV }, NULL },
	{ "LLDP neighbour",
	  "lldp.json",
	  { "lldpcli", "-f", "json0", "show", "neighbors", "ports", NETDEV, "details" },
	  reduce_neighbours },
};

static int run_tool(const struct tool *tool, const char *netdev,
		    struct rs_subprocess_output *output)
{
	struct tool command = *tool;
	const struct rs_subprocess process = { command.argv, NULL, TIMEOUT_MS, true };
	struct rs_path in_sbin = rs_path("/usr/sbin/%s", tool->argv[0]);
	int code;

	for (const char **word = command.argv; *word; word++)
		if (strcmp(*word, NETDEV) == 0)
			*word = netdev;
	code = rs_subprocess_run(&process, output);
	if (code != ENOENT)
		return code;
	/* Debian puts both there, outside a user's PATH. */
	free(output->bytes);
	command.argv[0] = in_sbin.text;
	return rs_subprocess_run(&process, output);
}

/* Replaces @output with the part that can be redacted. */
static void reduce(struct rs_draft *draft, const struct tool *tool,
		   struct rs_subprocess_output *output)
{
	char *whole = output->bytes;
	FILE *out;

	*output = (struct rs_subprocess_output){ 0 };
	out = open_memstream(&output->bytes, &output->size);
	if (out) {
		tool->reduce(draft->redactor, whole, out);
		fclose(out);
	}
	free(whole);
}

static void read_link(struct rs_draft *draft, const struct tool *tool, const char *netdev)
{
	struct rs_subprocess_output output = { 0 };
	int code = run_tool(tool, netdev, &output);
	struct rs_line why = { "" };

	if (code == ENOENT)
		RS_SAY(why, "is not installed");
	else if (code == ETIMEDOUT)
		RS_SAY(why, "did not answer in %d s", TIMEOUT_MS / 1000);
	else if (code)
		RS_SAY(why, "could not be run: %s", strerror(code));
	else if (output.status)
		RS_SAY(why, "failed: %.*s", (int)strcspn(output.bytes, "\n"), output.bytes);
	else if (!output.size || output.size > MAX_OUTPUT_BYTES)
		RS_SAY(why, "printed %s", output.size ? "more than 1 MiB" : "nothing");
	else if (tool->reduce == reduce_neighbours && !strstr(output.bytes, "\"chassis\""))
		RS_SAY(why, "knows of none");
	else if (draft->redactor && tool->reduce)
		reduce(draft, tool, &output);
	if (!why.text[0] && !output.size)
		RS_SAY(why, "printed it in a form that cannot be redacted");
	if (why.text[0])
		rs_add_sentence(draft->missing, "the %s of %s: %s %s", tool->what, netdev,
				tool->argv[0], why.text);
	else
		json_object_set_new(draft->link_files,
				    rs_path(RS_LINK_FOLDER "/%s-%s", netdev, tool->file).text,
				    json_string_nocheck(output.bytes));
	free(output.bytes);
}

void rs_draft_read_links(struct rs_draft *draft)
{
	struct rs_line hosts = { "" };
	const char *name;
	json_t *unused;
	size_t count = 0;

	json_object_foreach(draft->netdevs, name, unused)
		for (size_t i = 0; i < RS_COUNT_OF(tools); i++)
			read_link(draft, &tools[i], name);
	json_object_foreach(draft->other_hosts, name, unused)
		if (count++ < MAX_HOSTS_NAMED)
			RS_SAY(hosts, "%s%.64s", count > 1 ? ", " : "", name);
	if (count > MAX_HOSTS_NAMED)
		RS_SAY(hosts, " and %zu more", count - MAX_HOSTS_NAMED);
	if (count)
		rs_add_sentence(
			draft->missing,
			"optics, FEC and LLDP of %s: only the host that makes the ticket is "
			"asked",
			hosts.text);
	else if (!json_object_size(draft->netdevs))
		rs_add_sentence(
			draft->missing,
			"optics, FEC and LLDP: no network interface of a real host was recorded");
}
