/* `latency -a`: each size is a run and a connection of its own, so the ends cannot disagree. */
#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/files.h"
#include "base/json.h"
#include "folder.h"
#include "latency/session.h"
#include "record/format.h"
#include "sweep/steps.h"

enum { FIRST_BYTES = 2, LAST_BYTES = 8 << 20 };

static int run_sizes(const struct rs_latency_config *config, struct rs_latency_listener listener,
		     json_t *manifest, struct rs_latency_outcome *outcome, struct rs_error *err)
{
	const struct rs_session_config *session = &config->session;
	int64_t last_bytes = session->flow.size_bytes ? session->flow.size_bytes : LAST_BYTES;
	json_t *sizes = json_object_get(manifest, "sizes");
	struct rs_latency_config step = *config;

	rs_flow_pin_path(&step.session.flow);
	for (int64_t bytes = MIN(FIRST_BYTES, last_bytes);; bytes = MIN(2 * bytes, last_bytes)) {
		const struct rs_path folder =
			rs_path("%s/" RS_LATENCY_SIZE_FOLDER, session->folder, bytes);
		int ret;

		step.session.folder = folder.text;
		step.session.flow.size_bytes = bytes;
		step.session.more = bytes < last_bytes;
		/* Before its run, so that after a crash the list has every folder. */
		json_array_append_new(sizes, json_integer(bytes));
		if (rs_json_save(rs_path("%s/" RS_RUN_FILE, session->folder).text, manifest, err))
			return -err->code;
		ret = rs_latency_run(&step, &listener, outcome, err);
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
		/* What a slow counter still shows of the size before is not someone else's load. */
		step.session.checked = true;
	}
}

int rs_latency_sweep(const struct rs_latency_config *config,
		     const struct rs_latency_listener *listener, struct rs_latency_outcome *outcome,
		     struct rs_error *err)
{
	const char *folder = config->session.folder;
	json_t *manifest = json_pack("{sb s[]}", "simulated", false, "sizes");
	int ret = rs_latency_claim(folder, manifest, err);

	*outcome = (struct rs_latency_outcome){ 0 };
	if (!ret) {
		ret = run_sizes(config, *listener, manifest, outcome, err);
		outcome->recorded = rs_json_get_length(manifest, "sizes") > 0;
		if (outcome->recorded)
			ret = rs_latency_conclude(folder, manifest, outcome->interrupted, ret, err);
		else
			unlink(rs_path("%s/" RS_RUN_FILE, folder).text);
	}
	json_decref(manifest);
	return ret;
}
