#include "findings.h"

#include <stdarg.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"

const char *rs_severity_name(enum rs_severity severity)
{
	static const char *const names[RS_SEVERITIES] = { "error", "warning", "note" };

	return names[severity];
}

int64_t rs_fact(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	return json_is_integer(value) && json_integer_value(value) >= 0 ? json_integer_value(value)
									: -1;
}

struct rs_port_name rs_port_name(const json_t *port)
{
	struct rs_port_name name;

	rs_copy_printable(name.text, RS_DEVICE_NAME_SIZE, rs_json_get_text(port, "device"));
	rs_append(name.text, sizeof(name.text), "/%d", (int)rs_fact(port, "port"));
	return name;
}

static bool is_same_port(const json_t *a, const json_t *b)
{
	return a && b && rs_fact(a, "port") == rs_fact(b, "port") &&
	       rs_json_text_is(a, "device", rs_json_get_text(b, "device"));
}

const json_t *rs_facts_of_host(const json_t *report, const char *host)
{
	return json_object_get(json_object_get(report, "hosts"), host);
}

const json_t *rs_facts_of_end(const json_t *report, const char *host, const json_t *end)
{
	const json_t *port;

	for (size_t i = 0; (port = rs_json_get_item(rs_facts_of_host(report, host), "ports", i));
	     i++)
		if (is_same_port(port, end))
			return port;
	return NULL;
}

const json_t *rs_partner(const struct rs_subject *subject)
{
	const json_t *pair;

	for (size_t i = 0; (pair = rs_json_get_item(subject->report, "pairs", i)); i++)
		if (is_same_port(json_object_get(pair, subject->host), subject->port))
			return json_object_get(pair, strcmp(subject->host, RS_HERE) == 0 ? RS_THERE
											 : RS_HERE);
	return NULL;
}

__attribute__((format(printf, 1, 0))) static json_t *text_of(const char *format, va_list arguments)
{
	char text[1024];

	vsnprintf(text, sizeof(text), format, arguments);
	return rs_json_text(text);
}

static json_t *list_in(json_t *report, const char *key)
{
	if (!json_object_get(report, key))
		json_object_set_new(report, key, json_array());
	return json_object_get(report, key);
}

size_t rs_count_findings(const json_t *report, enum rs_severity severity)
{
	const json_t *finding;
	size_t i, count = 0;

	json_array_foreach(json_object_get(report, "findings"), i, finding)
		count += rs_json_text_is(finding, "severity", rs_severity_name(severity));
	return count;
}

bool rs_has_finding(const json_t *report, const char *host, const char *id)
{
	const json_t *finding;

	for (size_t i = 0; (finding = rs_json_get_item(report, "findings", i)); i++)
		if (rs_json_text_is(finding, "id", id) && rs_json_text_is(finding, "host", host))
			return true;
	return false;
}

json_t *rs_find(const struct rs_subject *subject, enum rs_severity severity, const char *id,
		const char *format, ...)
{
	json_t *finding;
	va_list arguments;
	size_t place = 0;

	va_start(arguments, format);
	finding = json_pack("{ss ss ss ss? so s[]}", "id", id, "severity",
			    rs_severity_name(severity), "host", subject->host, "port",
			    subject->port ? rs_port_name(subject->port).text : NULL, "text",
			    text_of(format, arguments), "fix");
	va_end(arguments);
	for (enum rs_severity more_severe = RS_ERROR;
	     more_severe < RS_SEVERITIES && more_severe <= severity; more_severe++)
		place += rs_count_findings(subject->report, more_severe);
	if (json_array_insert_new(list_in(subject->report, "findings"), place, finding) != 0)
		return NULL;
	return json_object_get(finding, "fix");
}

void rs_fix(json_t *commands, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	json_array_append_new(commands, text_of(format, arguments));
	va_end(arguments);
}

/* Ports with the same reason share an entry. */
void rs_leave_unchecked(const struct rs_subject *subject, const char *check, const char *why)
{
	json_t *list = list_in(subject->report, "unchecked"), *entry = NULL, *ports;
	size_t i;

	json_array_foreach(list, i, entry)
		if (rs_json_text_is(entry, "check", check) &&
		    rs_json_text_is(entry, "host", subject->host) &&
		    rs_json_text_is(entry, "why", why))
			break;
	if (i == json_array_size(list))
		json_array_append_new(list,
				      json_pack("{ss ss s[] so}", "check", check, "host",
						subject->host, "ports", "why", rs_json_text(why)));
	ports = json_object_get(json_array_get(list, i), "ports");
	if (subject->port)
		json_array_append_new(ports, json_string(rs_port_name(subject->port).text));
}
