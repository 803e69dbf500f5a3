/* Parses the values of --limit, --vary and --arm. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "arm.h"
#include "base/text.h"
#include "base/units.h"
#include "qos/mlx5_parameters.h"
#include "qos/settings.h"

#define FORMS                                                                                      \
	"give one rate in Gb/s, as in --limit 399, or eight as mlnx_qos -r takes them, as in "     \
	"--limit 0,0,0,0,0,399,0,0"

static int parse_rate(const char *text, size_t length, int64_t *kbps, struct rs_error *err)
{
	int64_t bits_per_s;
	char figure[48];

	rs_copy_printable(figure, length < sizeof(figure) ? length + 1 : sizeof(figure), text);
	if (!rs_parse_rate(figure, &bits_per_s) || bits_per_s < 0 ||
	    bits_per_s / 1000 > RS_MAX_KBPS || bits_per_s % 1000)
		return rs_refuse(
			err, FORMS,
			"--limit takes rates in whole kb/s, up to a million Gb/s, not \"%s\"",
			figure);
	*kbps = bits_per_s / 1000;
	return 0;
}

static int parse_limit(const char *text, struct rs_limit_arg *request, struct rs_error *err)
{
	size_t count = 1;

	for (const char *next = text; *next; next++)
		count += *next == ',';
	*request = (struct rs_limit_arg){ .is_list = count > 1 };
	if (count > 1 && count != RS_CLASSES)
		return rs_refuse(err, FORMS,
				 "a list for --limit has one rate for each of the %d traffic "
				 "classes, and this has %zu",
				 RS_CLASSES, count);
	for (size_t i = 0; i < count; i++, text += strcspn(text, ",") + 1)
		if (parse_rate(text, strcspn(text, ","),
			       request->is_list ? &request->list.kbps[i] : &request->kbps, err))
			return -err->code;
	return 0;
}

/* "size=64K" and "size_bytes=65536" are one arm. */
static bool same_value(const struct rs_arm_request *a, const struct rs_arm_request *b)
{
	const struct rs_flow_setting *setting = rs_flow_setting_to_vary(a->name);
	const struct rs_mlx5_parameter *parameter = rs_mlx5_parameter_named(a->name);
	struct rs_flow flows[2] = { 0 };
	struct rs_error ignored;

	if (!setting)
		return strcmp(a->value, b->value) == 0 &&
		       (parameter ? parameter == rs_mlx5_parameter_named(b->name)
				  : strcmp(a->name, b->name) == 0);
	return setting == rs_flow_setting_to_vary(b->name) &&
	       !rs_vary_flow(a, &flows[0], &ignored) && !rs_vary_flow(b, &flows[1], &ignored) &&
	       rs_flow_setting_get(setting, &flows[0]) == rs_flow_setting_get(setting, &flows[1]);
}

static bool same_request(const struct rs_arm_request *a, const struct rs_arm_request *b)
{
	if (a->kind != b->kind)
		return false;
	if (a->kind == RS_ASK_LIMIT)
		return a->limit.is_list == b->limit.is_list && a->limit.kbps == b->limit.kbps &&
		       memcmp(&a->limit.list, &b->limit.list, sizeof(a->limit.list)) == 0;
	return a->kind == RS_ASK_VALUE ? same_value(a, b) : strcmp(a->name, b->name) == 0;
}

/* @shown names the request in an error. */
static int add(struct rs_experiment_config *config, const struct rs_arm_request *request,
	       const char *shown, struct rs_error *err)
{
	for (size_t i = 0; i < config->request_count; i++)
		if (same_request(request, &config->requests[i]))
			return rs_refuse(err, "give it once; --rounds gives each arm more",
					 "%.96s is given twice", shown);
	if (config->request_count == RS_MAX_REQUESTS)
		return rs_refuse(err, "split them over several runs",
				 "ab takes %d arms at most, beside the unchanged one",
				 RS_MAX_REQUESTS);
	config->requests[config->request_count++] = *request;
	return 0;
}

int rs_experiment_add_limit(struct rs_experiment_config *config, const char *text,
			    struct rs_error *err)
{
	struct rs_arm_request request = { .kind = RS_ASK_LIMIT };

	if (parse_limit(text, &request.limit, err))
		return -err->code;
	return add(config, &request, rs_path("--limit %.64s", text).text, err);
}

/* Copies @length bytes without the spaces around them. False if none are left, or too many. */
static bool copy_trimmed(char *out, size_t size, const char *text, size_t length)
{
	for (; length && *text == ' '; length--)
		text++;
	while (length && text[length - 1] == ' ')
		length--;
	if (!length || length >= size)
		return false;
	rs_copy_printable(out, length + 1, text);
	return true;
}

/* Returns what follows "NAME=", or NULL. */
static const char *take_name(const char *text, struct rs_arm_request *request)
{
	size_t length = strcspn(text, "=");

	return text[length] && copy_trimmed(request->name, sizeof(request->name), text, length)
		       ? text + length + 1
		       : NULL;
}

static void make_lower_case(char *text)
{
	for (; *text; text++)
		*text = (char)tolower((unsigned char)*text);
}

int rs_experiment_add_values(struct rs_experiment_config *config, const char *text,
			     struct rs_error *err)
{
	struct rs_arm_request request = { .kind = RS_ASK_VALUE };
	const char *next = take_name(text, &request);
	char shown[64];
	int64_t number;

	make_lower_case(request.name);
	while (next &&
	       copy_trimmed(request.value, sizeof(request.value), next, strcspn(next, ","))) {
		if (rs_parse_integer(request.value, &number))
			snprintf(request.value, sizeof(request.value), "%" PRId64, number);
		if ((rs_flow_setting_to_vary(request.name) &&
		     rs_vary_flow(&request, &(struct rs_flow){ 0 }, err)) ||
		    add(config, &request, rs_path("--vary %s=%s", request.name, request.value).text,
			err))
			return -err->code;
		next += strcspn(next, ",");
		if (!*next++)
			return 0;
	}
	rs_copy_printable(shown, sizeof(shown), text);
	return rs_refuse(err, "write it as in --vary qp=2,4 or --vary rpg_ai_rate=1000",
			 "--vary takes a name and its values, not \"%s\"", shown);
}

static bool is_blank(const char *text)
{
	return !text[strspn(text, " \t\n")];
}

/* The journal must hold the undo exactly, and JSON holds only UTF-8. */
static bool can_be_kept(const char *command)
{
	json_t *text = strlen(command) < RS_COMMAND_SIZE ? json_string(command) : NULL;
	bool valid = text != NULL;

	json_decref(text);
	return valid;
}

int rs_experiment_add_command(struct rs_experiment_config *config, const char *text,
			      const char *undo, struct rs_error *err)
{
	struct rs_arm_request request = { .kind = RS_ASK_COMMAND, .undo = undo };

	request.command = take_name(text, &request);
	/* With a space it is more likely the start of a command, as in "sysctl x=1". */
	if (!request.command || is_blank(request.command) || strchr(request.name, ' '))
		return rs_refuse(err,
				 "write it as in --arm pfc='mlnx_qos -i eth0 -f 0,0,0,1,0,0,0,0'",
				 "--arm takes NAME=COMMAND, with a name of one word and at most "
				 "%zu characters",
				 sizeof(request.name) - 1);
	if (strcasecmp(request.name, "unchanged") == 0)
		return rs_refuse(err, "choose another name", "the first arm is named unchanged");
	if (is_blank(undo))
		return rs_refuse(err,
				 "give the command that reverses it, or `true` if none is needed",
				 "the --undo of arm %s is empty", request.name);
	if (!can_be_kept(request.command) || !can_be_kept(undo))
		return rs_refuse(err, "put it in a script, and give the script's name",
				 "a command of arm %s is over %d bytes long, or is not UTF-8",
				 request.name, RS_COMMAND_SIZE - 1);
	return add(config, &request, rs_path("--arm %s", request.name).text, err);
}
