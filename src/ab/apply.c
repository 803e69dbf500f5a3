#include "apply.h"

#include <errno.h>

#include "base/text.h"
#include "base/units.h"
#include "import/run.h"

#define RETRY_NS (100 * RS_MS)
/* The timeouts of one attempt to connect, added up. */
enum { CONNECT_S = 30 };

/* Connects without traffic. Returns what run.json would hold, a new object; or NULL. */
static json_t *connect_once(const struct rs_ab_link *link, const struct rs_arm *arm,
			    struct rs_error *err)
{
	struct rs_session_config session = link->driver.session;

	session.flow = arm->flow;
	session.checked = true;
	session.capture = NULL;
	return rs_session_preview(&session, &(struct rs_notifier){ 0 }, err);
}

/* A NIC may drop the link just after the command has ended, so it must last the settling time. */
static int await_link(const struct rs_ab_link *link, const struct rs_arm *arm, const char *after,
		      struct rs_error *err)
{
	const struct rs_experiment_config *config = link->config;
	int64_t end_ns = rs_now_ns() + config->command_timeout_ns, up_since_ns = 0;
	struct rs_error why;

	for (;; rs_sleep_ns(RETRY_NS)) {
		json_t *manifest;

		if (*config->session.stop)
			return rs_fail(err, EINTR, NULL, "interrupted");
		if (rs_lease_extend(link->lease, CONNECT_S, err))
			return -err->code;
		manifest = connect_once(link, arm, &why);
		if (!manifest && rs_now_ns() > end_ns)
			return rs_fail(
				err, ETIMEDOUT, "check the command, or raise --command-timeout",
				"the link was not back %s after the %s of arm %s: %s",
				rs_format_seconds(rs_seconds(config->command_timeout_ns)).text,
				after, arm->name, why.cause);
		if (!manifest)
			up_since_ns = 0;
		else if (!up_since_ns)
			up_since_ns = rs_now_ns();
		json_decref(manifest);
		if (up_since_ns && rs_now_ns() - up_since_ns >= config->settle_ns)
			return rs_lease_renew(link->lease, err);
	}
}

struct differences {
	const char *host;
	char text[640];
};

static void add_difference(void *context, const char *text)
{
	struct differences *all = context;

	rs_append(all->text, sizeof(all->text), "%s%s %s", all->text[0] ? "; " : "", all->host,
		  text);
}

static struct rs_qos qos_of(json_t *manifest, const char *host)
{
	return rs_qos_from_json(json_object_get(
		rs_run_host(&(struct rs_run){ .manifest = manifest }, host), "qos"));
}

int rs_check_hosts_unchanged(const struct rs_ab_link *link, const struct rs_arm *arm,
			     struct rs_error *err)
{
	static const char *const hosts[] = { "local", "remote" };
	json_t *manifest = connect_once(link, arm, err);
	struct differences all = { 0 };

	if (!manifest)
		return -err->code;
	for (size_t i = 0; i < RS_COUNT_OF(hosts); i++) {
		const struct rs_qos before = qos_of(link->driver.preview, hosts[i]),
				    after = qos_of(manifest, hosts[i]);

		all.host = hosts[i];
		rs_qos_compare(&before, &after, &(struct rs_notifier){ add_difference, &all });
	}
	json_decref(manifest);
	if (!all.text[0])
		return 0;
	return rs_fail(err, EBUSY,
		       arm->kind == RS_ARM_COMMAND
			       ? "set that back by hand, and make --undo restore it too"
			       : "set that back by hand, unless someone else meant to change it",
		       "after arm %s was undone, the hosts are not as they were: %s", arm->name,
		       all.text);
}

int rs_apply_arm(struct rs_ab_link *link, const struct rs_arm *arm, struct rs_error *err)
{
	const struct rs_user_change change = { arm->request.command, arm->request.undo,
					       link->config->command_timeout_ns,
					       link->config->session.stop };

	if (!link->lease)
		return 0;
	if (arm->limiter == RS_LIMITER_NIC)
		return rs_lease_set(link->lease, &rs_rate_limits,
				    &(union rs_host_value){ .limits = arm->limits }, err);
	if (arm->kind == RS_ARM_DCQCN)
		return rs_lease_set(link->lease, &arm->setting, &arm->value, err);
	if (arm->kind != RS_ARM_COMMAND)
		return rs_lease_verify(link->lease, err);
	return rs_lease_run(link->lease, &change, err) ? -err->code
						       : await_link(link, arm, "command", err);
}

int rs_undo_arm(struct rs_ab_link *link, const struct rs_arm *arm, struct rs_error *err)
{
	if (link->lease && rs_lease_restore(link->lease, err))
		return -err->code;
	if (arm->kind != RS_ARM_COMMAND)
		return 0;
	return await_link(link, arm, "undo", err) ? -err->code
						  : rs_check_hosts_unchanged(link, arm, err);
}
