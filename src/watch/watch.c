/* The main thread of a watch. */
#include "watch/watch.h"

#include <stdlib.h>
#include <sys/param.h>

#include "watch_port.h"

/* Each wake-up costs more than the rows that it writes. */
#define POLL_NS (250 * RS_MS)
/* Time 0 is this long after the first readings, so that the later ones fall just inside a row. */
#define LEAD_NS (2 * RS_MS)

enum { MAX_FINE_PORTS = 16 };

int64_t rs_default_watch_interval_ns(size_t ports)
{
	return (ports <= MAX_FINE_PORTS ? 100 : 250) * RS_MS;
}

static int follow(const struct rs_watch_config *config, struct rs_watch_port *ports, size_t count,
		  struct rs_ending *ending, struct rs_error *err)
{
	int64_t end_ns = config->duration_ns ? config->duration_ns : RS_NO_END_NS;
	int64_t origin_ns = rs_now_ns() + LEAD_NS, utc_ns = rs_utc_at_ns(origin_ns), now_ns = 0;
	bool full = false;
	int ret = 0;

	for (size_t i = 0; i < count; i++) {
		rs_watch_port_set_origin(&ports[i], origin_ns, utc_ns);
		rs_run_writer_limit(ports[i].writer, config->max_bytes / (int64_t)count);
	}
	rs_sleep_ns(LEAD_NS);
	do {
		rs_sleep_ns(MIN(POLL_NS, end_ns - now_ns));
		for (size_t i = 0; i < count && !ret; i++) {
			ret = rs_watch_port_poll(&ports[i], end_ns, err);
			full |= rs_run_writer_is_full(ports[i].writer);
		}
		now_ns = rs_now_ns() - origin_ns;
	} while (!ret && now_ns < end_ns && !*config->stop && !full);
	ending->interrupted = now_ns < end_ns;
	ending->end_ns = ending->stopped_ns = MIN(MAX(now_ns, 0) / RS_US * RS_US, end_ns);
	return ret;
}

int rs_watch_run(const struct rs_watch_config *config, const struct rs_watch_target *targets,
		 size_t count, bool *recorded, struct rs_error *err)
{
	struct rs_watch_port *ports = calloc(count, sizeof(*ports));
	struct rs_ending ending = { 0 };
	size_t opened = 0;
	int ret = 0;

	if (!ports)
		return rs_out_of_memory(err);
	while (opened < count &&
	       !(ret = rs_watch_port_open(&ports[opened], config, &targets[opened], err)))
		opened++;
	for (size_t i = 0; i < count && !ret; i++)
		ret = rs_watch_port_start_reading(&ports[i], rs_default_watch_interval_ns(count),
						  err);
	*recorded = !ret;
	if (!ret)
		ret = follow(config, ports, count, &ending, err);
	for (size_t i = 0; i < opened; i++) {
		if (!*recorded)
			rs_watch_port_set_origin(&ports[i], rs_now_ns(), rs_utc_now_ns());
		rs_watch_port_stop_reading(&ports[i]);
	}
	for (size_t i = 0; i < opened; i++) {
		ending.failed = ret != 0;
		ret = rs_watch_port_close(&ports[i], ending, err);
	}
	free(ports);
	return ret;
}
