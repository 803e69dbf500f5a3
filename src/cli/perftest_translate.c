#include "perftest_translate.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "base/units.h"
#include "commands.h"
#include "flow/flow.h"
#include "flow/gpu_choice.h"

#define DEFAULT_SECONDS "5"

struct spelling {
	char text[32];
};

static struct spelling as_typed(const struct rs_translation *translation, size_t row)
{
	struct spelling out;

	if (translation->by_letter[row])
		snprintf(out.text, sizeof(out.text), "-%c", rs_flags[row].letter);
	else
		snprintf(out.text, sizeof(out.text), "--%s", rs_flags[row].name);
	return out;
}

static int check_transport(const struct rs_translation *translation, struct rs_error *err)
{
	static const char *const lacking[] = { "DC", "XRC", "SRD", "RawEth" };
	const char *transport = rs_translation_value(translation, "connection");

	for (size_t i = 0; transport && i < RS_COUNT_OF(lacking); i++)
		if (strcasecmp(transport, lacking[i]) == 0)
			return rs_refuse(err,
					 "use another, or run perftest with `rocescope watch` "
					 "beside it",
					 "-c takes RC, UC or UD: rocescope has no %s transport",
					 lacking[i]);
	return 0;
}

static void overrule(struct rs_translation *translation, const char *winner, const char *loser)
{
	if (rs_translation_value(translation, winner) && rs_translation_take(translation, loser))
		rs_notify(&rs_to_stderr, "%s has no effect beside %s",
			  as_typed(translation, rs_flag_row(loser)).text,
			  as_typed(translation, rs_flag_row(winner)).text);
}

/* Where two flags set the same thing, keeps the one that perftest would use. */
static void resolve_conflicts(struct rs_translation *translation)
{
	overrule(translation, "run_infinitely", "iters");
	overrule(translation, "run_infinitely", "all");
	overrule(translation, "post_list", "cq-mod");
	overrule(translation, "post-list", "cq-mod");
	if (rs_translation_value(translation, "rdma_cm") ||
	    rs_translation_value(translation, "rdma-cm"))
		overrule(translation, "tos", "tclass");
	overrule(translation, "tclass", "tos");
	overrule(translation, "gid-index", "ipv6");
	if (!translation->program)
		return;
	overrule(translation, "all", "size");
	overrule(translation, "duration", "iters");
}

/* A perftest program's defaults, where they differ from our command's. */
static void apply_program_defaults(struct rs_translation *translation,
				   const struct rs_option_parser *parse)
{
	static const char *const endings[] = { "duration", "iters", "all", "run_infinitely" };
	bool simulated = rs_option_given(parse->syntax, parse->arguments, "sim");
	const char *op;

	if (!rs_translation_value(translation, "op"))
		rs_translation_put(translation, "op", translation->program->op);
	op = rs_translation_value(translation, "op");
	if (op && strcasecmp(op, "read") == 0 && !rs_translation_value(translation, "outs") &&
	    !simulated)
		rs_translation_put_number(translation, "outs", RS_MAX_READS);
	for (size_t i = 0; i < RS_COUNT_OF(endings); i++)
		if (rs_translation_value(translation, endings[i]))
			return;
	if (simulated)
		return;
	/* `latency` has that default itself, and -D would change its table. */
	if (parse->syntax->translate != rs_translate_latency)
		rs_translation_put(translation, "duration", DEFAULT_SECONDS);
	rs_notify(&rs_to_stderr, "running for " DEFAULT_SECONDS " s; -D or -n sets another length");
}

static int check_flow_label(struct rs_translation *translation, struct rs_error *err)
{
	const char *label = rs_translation_value(translation, "flow_label");
	int64_t value;

	if (label && strchr(label, ','))
		return rs_refuse(err,
				 "give the first QP's label; each further QP gets the next number",
				 "--flow_label takes no list");
	/* To verbs, 0 is no label. */
	if (label && rs_parse_integer(label, &value) && value == 0)
		rs_translation_take(translation, "flow_label");
	return 0;
}

/* ib_send_lat takes these, and with one message in flight they change nothing. */
static void drop_queue_flags(struct rs_translation *translation)
{
	static const char *const names[] = { "tx-depth", "rx-depth", "cq-mod", "margin" };
	static const char *const if_one[] = { "qp", "post_list" };

	for (size_t i = 0; i < RS_COUNT_OF(if_one); i++) {
		const char *count = rs_translation_value(translation, if_one[i]);

		if (count && strcmp(count, "1") == 0)
			rs_translation_take(translation, if_one[i]);
	}
	rs_translation_take(translation, "report_gbit");
	rs_translation_take(translation, "report_gbits");
	rs_translation_take(translation, "report-both");
	for (size_t i = 0; i < RS_COUNT_OF(names); i++)
		if (!rs_option_named(translation->syntax, names[i]) &&
		    rs_translation_take(translation, names[i]))
			rs_notify(&rs_to_stderr, "%s has no effect on latency",
				  as_typed(translation, rs_flag_row(names[i])).text);
}

/* Puts the vendor before the GPU's number or address, as --gpu takes it. */
static int translate_gpu(struct rs_translation *translation, struct rs_error *err)
{
	static const char *const names[] = { "use_cuda", "use_cuda_bus_id", "use_rocm" };

	overrule(translation, "use_cuda_bus_id", "use_cuda");
	if (rs_translation_value(translation, "use_rocm") &&
	    (rs_translation_value(translation, "use_cuda") ||
	     rs_translation_value(translation, "use_cuda_bus_id")))
		return rs_refuse(err, "leave one out",
				 "a buffer is on a CUDA GPU or a ROCm one, not both");
	for (size_t i = 0; i < RS_COUNT_OF(names); i++) {
		const char *value = rs_translation_value(translation, names[i]);
		char *text = translation->numbers[rs_flag_row(names[i])];
		int64_t gpu;

		if (!value)
			continue;
		snprintf(text, sizeof(translation->numbers[0]), "%.4s:%s",
			 names[i] + strlen("use_"), value);
		if (!rs_parse_gpu(text, &gpu))
			return rs_misused(translation->syntax, err,
					  "--%s takes " RS_GPU_FORMS ", not \"%.64s\"", names[i],
					  value);
		rs_translation_put(translation, names[i], text);
	}
	return 0;
}

/* NULL if the command has none. */
static const struct rs_option *option_for(const struct rs_syntax *syntax,
					  const struct rs_flag *flag)
{
	const struct rs_option *own = rs_option_named(syntax, flag->name);

	return own || !flag->option ? own : rs_option_named(syntax, flag->option);
}

/* Leaves in @translation what the command has no option for. */
static int set_options(struct rs_translation *translation, const struct rs_option_parser *parse,
		       struct rs_error *err)
{
	if (translate_gpu(translation, err))
		return -err->code;
	for (const struct rs_flag *flag = rs_flags; flag->name; flag++) {
		const struct rs_option *option = option_for(translation->syntax, flag);
		const char *value = option ? rs_translation_take(translation, flag->name) : NULL;

		if (value && rs_option_set(parse, option, flag->name, flag->letter, value, err))
			return -err->code;
	}
	return 0;
}

int rs_translate_server(struct rs_translation *translation, const struct rs_option_parser *parse,
			struct rs_error *err)
{
	const struct rs_option *once = rs_option_named(translation->syntax, "once");
	char flags[512] = "";

	if (check_transport(translation, err) || set_options(translation, parse, err))
		return -err->code;
	for (size_t row = 0; rs_flags[row].name; row++)
		if (translation->values[row] &&
		    (rs_flags[row].handling != RS_FLAG_HANDLING_ACCEPTED || rs_flags[row].notice))
			rs_append(flags, sizeof(flags), " %s", as_typed(translation, row).text);
	if (flags[0])
		rs_notify(&rs_to_stderr, "the client's settings decide; no effect here:%s", flags);
	return translation->program ? rs_option_set(parse, once, once->name, 0, "", err) : 0;
}

static int check_unused_flags(const struct rs_translation *translation, struct rs_error *err)
{
	for (size_t row = 0; rs_flags[row].name; row++) {
		const struct rs_flag *flag = &rs_flags[row];

		if (translation->values[row] && flag->handling != RS_FLAG_HANDLING_ACCEPTED)
			return rs_misused(translation->syntax, err, "%s has no option %s",
					  translation->syntax->command,
					  as_typed(translation, row).text);
		if (translation->values[row] && flag->notice)
			rs_notify(&rs_to_stderr, "%s has no effect: %s",
				  as_typed(translation, row).text, flag->notice);
	}
	return 0;
}

int rs_translate_client(struct rs_translation *translation, const struct rs_option_parser *parse,
			struct rs_error *err)
{
	resolve_conflicts(translation);
	if (check_transport(translation, err) || check_flow_label(translation, err) ||
	    rs_translation_amounts(translation, err) || rs_translation_addresses(translation, err))
		return -err->code;
	if (translation->program)
		apply_program_defaults(translation, parse);
	return set_options(translation, parse, err) ? -err->code
						    : check_unused_flags(translation, err);
}

int rs_translate_latency(struct rs_translation *translation, const struct rs_option_parser *parse,
			 struct rs_error *err)
{
	drop_queue_flags(translation);
	return rs_translate_client(translation, parse, err);
}
