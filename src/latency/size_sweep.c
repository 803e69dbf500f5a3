/* `latency -a`: each size is a run and a connection of its own, so the ends cannot disagree. */
#include <errno.h>
#include <sys/param.h>

#include "latency/format.h"
#include "latency/report.h"
#include "latency/session.h"
#include "sweep/child_runs.h"

enum { FIRST_BYTES = 2, LAST_BYTES = 8 << 20 };

static void print_row(const struct rs_server_table *table,
		      const struct rs_latency_listener *listener, const char *folder)
{
	json_t *report = rs_latency_report(folder, &(struct rs_error){ 0 });

	listener->clear(listener->context);
	/* It has the keys of a manifest too. */
	table->on_size(table->context, report, report);
	json_decref(report);
}

static int run_sizes(const struct rs_latency_config *config, struct rs_run_driver *driver,
		     struct rs_latency_listener listener, json_t *manifest,
		     struct rs_latency_outcome *outcome, struct rs_error *err)
{
	const struct rs_session_config *session = &config->session;
	int64_t last_bytes = session->flow.size_bytes ? session->flow.size_bytes : LAST_BYTES;
	json_t *sizes = json_object_get(manifest, "sizes");
	struct rs_latency_config step = *config;

	for (int64_t bytes = MIN(FIRST_BYTES, last_bytes);; bytes = MIN(2 * bytes, last_bytes)) {
		const struct rs_child_run child =
			rs_child_of(driver, rs_path(RS_LATENCY_SIZE_FOLDER, bytes).text);
		int ret;

		step.session = child.session;
		step.session.folder = child.folder.text;
		step.session.flow.size_bytes = bytes;
		step.session.more = bytes < last_bytes;
		/* Before its run, so that after a crash the list has every folder. */
		json_array_append_new(sizes, json_integer(bytes));
		if (rs_manifest_save(session->folder, manifest, err))
			return -err->code;
		ret = rs_latency_run(&step, &listener, outcome, err);
		if (!ret && session->table)
			print_row(session->table, &listener, child.folder.text);
		if (!outcome->recorded)
			json_array_remove(sizes, json_array_size(sizes) - 1);
		outcome->interrupted |= step.session.more && *session->stop;
		if (ret == -EINTR && json_array_size(sizes)) {
			outcome->interrupted = true;
			return 0;
		}
		if (ret && json_array_size(sizes))
			return rs_fail(err, err->code, err->remedy,
				       "the sweep failed at %" PRId64 " B: %s", bytes, err->cause);
		if (ret || outcome->interrupted || !step.session.more)
			return ret;
		if (session->flow.transport == RS_UD)
			last_bytes = MIN(last_bytes, outcome->mtu_bytes);
		listener.quiet_setup = true;
		if (!driver->preview)
			rs_driver_pin_ports(driver, rs_manifest_peek(child.folder.text));
	}
}

int rs_latency_sweep(const struct rs_latency_config *config,
		     const struct rs_latency_listener *listener, struct rs_latency_outcome *outcome,
		     struct rs_error *err)
{
	const char *folder = config->session.folder;
	struct rs_run_driver driver = rs_driver_create(&config->session, NULL);
	json_t *manifest = rs_manifest_create_running(
		RS_LATENCY_KIND, json_pack("{sb s[]}", "simulated", false, "sizes"));
	int ret = rs_manifest_claim(folder, manifest, err);

	*outcome = (struct rs_latency_outcome){ 0 };
	if (!ret) {
		ret = run_sizes(config, &driver, *listener, manifest, outcome, err);
		outcome->recorded = rs_json_get_length(manifest, "sizes") > 0;
		if (outcome->recorded)
			ret = rs_manifest_finish(folder, manifest, outcome->interrupted, ret, err);
		else
			rs_manifest_remove(folder);
	}
	/* The connection of the last size releases the server. */
	rs_driver_close(&driver, false);
	json_decref(manifest);
	return ret;
}
