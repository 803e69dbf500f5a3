#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

#include "check.h"
#include "live/metrics_file.h"

static atomic_bool disk_is_stuck;
static sem_t writer_waits, disk_answers;

/* Takes the place of the C library's. */
int fdatasync(int fildes)
{
	if (disk_is_stuck) {
		sem_post(&writer_waits);
		sem_wait(&disk_answers);
	}
	return 0;
}

static void count_row(void *context, const struct rs_recorded_row *row)
{
	++*(int *)context;
}

static const char *text_of(const char *path)
{
	static char text[8192];
	FILE *file = fopen(path, "re");

	assert_non_null(file);
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	fclose(file);
	return text;
}

static void add_second(const struct rs_row_listener *listener, int second)
{
	const struct rs_cell cells[] = {
		{ "remote_cnp_sent", true, 3 },
		{ "local_pause_rx_us", true, 250000 },
		{ "local_gauge_pcie_stalled_rd_percent", true, 10 + second },
		{ "local_tx_packets", second == 1, 7 },
		{ "local_seq_nak", false, 0 },
	};

	listener->row(listener->context,
		      &(struct rs_recorded_row){ second * RS_SECOND, (second + 1) * RS_SECOND, 1000,
						 .rtt_us = 5, .cell_count = RS_COUNT_OF(cells),
						 .cells = cells });
}

static void a_stuck_disk_holds_up_no_row_and_shows_no_half_file(void **state)
{
	struct rs_path path = scratch_file("run.prom", "# HELP rocescope_old\n");
	json_t *manifest = json_pack("{sb}", "simulated", true);
	int rows = 0;
	struct rs_row_listener listener = { .row = count_row, .context = &rows };
	struct rs_error err;
	struct rs_metrics *metrics = rs_metrics_open(path.text, &err);
	const char *text;

	sem_init(&writer_waits, 0, 0);
	sem_init(&disk_answers, 0, 0);
	disk_is_stuck = true;
	assert_int_equal(rs_metrics_wrap(metrics, &listener, &err), 0);
	listener.start(listener.context, manifest);
	json_decref(manifest);
	add_second(&listener, 0);
	sem_wait(&writer_waits);
	for (int second = 1; second < 4; second++)
		add_second(&listener, second);
	assert_int_equal(rows, 4);
	assert_string_equal(text_of(path.text), "# HELP rocescope_old\n");

	disk_is_stuck = false;
	sem_post(&disk_answers);
	assert_int_equal(rs_metrics_close(metrics, &err), 0);
	text = text_of(path.text);
	assert_contains(text, "rocescope_recording{device=\"\",simulated=\"true\"} 0\n");
	assert_contains(text, "direction=\"sent\"} 4000\n");
	assert_contains(text, "# TYPE rocescope_cnp_sent_total counter\n");
	assert_contains(text, "host=\"remote\"} 12\n");
	assert_contains(text, "rocescope_pause_rx_seconds_total{device=\"\",simulated=\"true\","
			      "host=\"local\"} 1\n");
	assert_contains(text, "name=\"pcie_stalled_rd_percent\"} 13\n");
	assert_contains(text, "name=\"tx_packets\"} 7\n");
	assert_null(strstr(text, "seq_nak"));
	assert_null(strstr(text, "received"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stuck_disk_holds_up_no_row_and_shows_no_half_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
