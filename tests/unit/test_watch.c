/* From a port's sweeps to its rows, figures and rank, in virtual time. */
#include "analysis/job_bursts.h"
#include "base/json.h"
#include "check.h"
#include "import/run.h"
#include "report/ranking.h"
#include "report/sections.h"
#include "src/watch/port_rate.h"

enum { ROOM = 4096 };
#define PACE_NS (100 * RS_MS)

/* Names and values in turn, ending with NULL. */
static struct rs_sample *sample_of(const char *source, int64_t time_ns, ...)
{
	struct rs_sample *sample = rs_sample_create(source);
	const char *name;
	va_list arguments;

	sample->time_ns = time_ns;
	va_start(arguments, time_ns);
	while ((name = va_arg(arguments, const char *)))
		rs_sample_add(sample, name, (uint64_t)va_arg(arguments, double), true);
	va_end(arguments);
	return sample;
}

static bool follow(struct rs_port_bytes *port, struct rs_sample *sample)
{
	bool news = rs_port_bytes_add(port, sample);

	rs_sample_destroy(sample);
	return news;
}

static struct rs_sample *port_data(int64_t ms, double sent, double received)
{
	return sample_of(RS_SOURCE_PORT, ms * RS_MS, "port_xmit_data", sent, "port_rcv_data",
			 received, NULL);
}

static struct rs_sample *netdev_bytes(int64_t ms, double sent, double received)
{
	return sample_of(RS_SOURCE_NETDEV, ms * RS_MS, "tx_bytes", sent, "rx_bytes", received,
			 NULL);
}

static void rdma_counters_beat_the_netdevs_until_they_saturate(void **state)
{
	struct rs_port_bytes port = { 0 };

	assert_false(follow(&port, sample_of(RS_SOURCE_DRIVER, 0, "sent_pkts", 1.0, NULL)));
	assert_true(follow(&port, netdev_bytes(1, 5, 5)) && port.all_traffic);
	assert_true(follow(&port, port_data(2, 100, 10)) && !port.all_traffic);
	assert_false(follow(&port, netdev_bytes(3, 9, 9)));
	assert_true(follow(&port, port_data(4, 150, 11)));
	assert_int_equal(port.latest.bytes[RS_SENT], 200);
	assert_int_equal(port.latest.bytes[RS_RECEIVED], 4);

	follow(&port, port_data(5, UINT32_MAX, 12));
	assert_false(port.latest.measured[RS_SENT]);
	assert_true(follow(&port, netdev_bytes(6, 1000, 1000)) && port.all_traffic);
	assert_false(follow(&port, port_data(7, UINT32_MAX, 13)));
	assert_true(follow(&port, netdev_bytes(8, 1007, 1000)) && port.latest.measured[RS_SENT]);
	assert_int_equal(port.latest.bytes[RS_SENT], 207);
}

static struct rs_sample *wire_bytes(int64_t ms, double sent)
{
	return sample_of(RS_SOURCE_ETHTOOL, ms * RS_MS, "tx_bytes", 0.0, "tx_bytes_phy", sent,
			 "rx_bytes_phy", 0.0, NULL);
}

static void a_port_under_vfs_is_measured_on_the_wire(void **state)
{
	struct rs_port_bytes port = { .policy = { .whole_port = true, .netdev_lacks_rdma = true } };

	assert_true(follow(&port, port_data(0, 0, 0)));
	assert_false(follow(&port, netdev_bytes(1, 0, 0)));
	assert_true(follow(&port, wire_bytes(2, 1000)) && port.all_traffic);
	assert_false(follow(&port, port_data(3, 0, 0)));
	assert_true(follow(&port, wire_bytes(4, 9000)));
	assert_int_equal(port.latest.bytes[RS_SENT], 8000);
}

static void a_wrap_is_counted_and_a_reset_costs_one_direction_one_reading(void **state)
{
	struct rs_port_bytes port = { 0 };

	follow(&port, port_data(0, 0x1p32 - 10, 1e12));
	follow(&port, port_data(100, 15, 3));
	assert_true(port.latest.measured[RS_SENT] && !port.latest.measured[RS_RECEIVED]);
	follow(&port, port_data(200, 15, 5));
	assert_true(port.latest.measured[RS_RECEIVED]);
	assert_int_equal(port.latest.bytes[RS_SENT], 100);
	assert_int_equal(port.latest.bytes[RS_RECEIVED], 8);
}

static void both_ip_versions_add_up_and_an_unreadable_value_waits(void **state)
{
	struct rs_port_bytes port = { 0 };

	for (int i = 0; i < 3; i++) {
		struct rs_sample *sample = sample_of(RS_SOURCE_DRIVER, i, "ip4OutOctets", 10.0 * i,
						     "ip6OutOctets", 1.0 * i, NULL);

		sample->readings[1].valid = i != 1;
		assert_int_equal(follow(&port, sample), i != 1);
	}
	assert_int_equal(port.latest.bytes[RS_SENT], 22);
	assert_false(port.latest.measured[RS_RECEIVED]);
}

/* A job of 100 Gb/s bursts, seen through a counter. */
struct scene {
	double cycle_s, duty, from_s;
	double refresh_s, phase_s; /* 0 for a counter that is always current. */
	double mute_from_s, mute_to_s, reset_s;
	int64_t wanted_ns;
	bool real_sysfs;
	uint64_t seed;

	int64_t interval_ns;
	size_t count;
	struct rs_recorded_row rows[ROOM];
};

static double bytes_by(const struct scene *scene, double time_s)
{
	double job_s = fmax(0, time_s - scene->from_s), cycles = floor(job_s / scene->cycle_s);
	double burst_s = scene->duty * scene->cycle_s;

	return 12.5e9 * (cycles * burst_s + fmin(job_s - cycles * scene->cycle_s, burst_s));
}

static double counter_at(const struct scene *scene, double time_s)
{
	double base = scene->reset_s && time_s > scene->reset_s ? 0 : 1e13;

	if (scene->refresh_s)
		time_s -= fmod(time_s + scene->phase_s + 10, scene->refresh_s);
	return base + bytes_by(scene, time_s) / 4;
}

static void on_header(void *context, const struct rs_cell *cells, size_t count)
{
}

static void on_row(void *context, const struct rs_recorded_row *row)
{
	struct scene *scene = context;

	assert_true(scene->count < ROOM);
	scene->rows[scene->count++] = *row;
}

static void on_reading(void *context, enum rs_host host, const struct rs_sample *sample,
		       const struct rs_reading *reading)
{
}

static void on_event(void *context, const struct rs_event *event)
{
}

static void play(struct scene *scene, int64_t end_ns)
{
	struct rs_recorder *recorder = rs_recorder_create(
		&(struct rs_recorder_sink){ scene, on_header, on_row, on_reading, on_event });
	struct rs_random random = { scene->seed };
	int64_t first_ns = -(int64_t)uniform(&random, 5e6, PACE_NS);
	struct rs_port_rate rate;

	rs_port_rate_init(&rate, recorder, scene->real_sysfs);
	for (int64_t due_ns = first_ns; due_ns < end_ns + PACE_NS; due_ns += PACE_NS) {
		int64_t now_ns = due_ns + (int64_t)uniform(&random, 0, 3e6);
		double now_s = rs_seconds(now_ns);
		struct rs_sample *sample =
			sample_of(RS_SOURCE_PORT, now_ns, "port_xmit_data",
				  counter_at(scene, now_s), "port_rcv_data", 0.0, NULL);

		if (now_s <= scene->mute_from_s || now_s >= scene->mute_to_s)
			rs_port_rate_add(&rate, sample);
		rs_sample_destroy(sample);
		rs_port_rate_pass_time(&rate, now_ns);
		if (!scene->interval_ns && rs_port_rate_is_classified(&rate, now_ns)) {
			scene->interval_ns = rs_port_rate_interval_ns(
				&rate, scene->wanted_ns ? scene->wanted_ns : PACE_NS);
			rs_recorder_start(recorder, scene->interval_ns);
		}
		assert_int_equal(rs_recorder_advance(recorder, end_ns, NULL), 0);
	}
	/* The rows keep up, so nothing piles up in memory. */
	assert_true(end_ns - scene->rows[scene->count - 1].end_ns < 7 * RS_SECOND);
	rs_port_rate_finish(&rate);
	assert_int_equal(rs_recorder_finish(recorder, end_ns, NULL), 0);
	rs_recorder_destroy(recorder);
}

static int scan_scene(void *state, bool with_rises, rs_row_visitor *visit, void *context,
		      struct rs_error *err)
{
	const struct scene *scene = state;

	for (const struct rs_recorded_row *row = scene->rows; row < scene->rows + scene->count;
	     row++)
		visit(context,
		      &(struct rs_row){ rs_seconds(row->start_ns), rs_seconds(row->end_ns),
					rs_row_gbps(row),
					.reverse_gbps = rs_row_direction_gbps(row, RS_RECEIVED) });
	return 0;
}

static struct rs_bursts sent_bursts(struct scene *scene)
{
	struct rs_bursts directions[RS_DIRECTIONS];

	assert_int_equal(rs_measure_bursts(&(struct rs_rows){ .state = scene, .scan = scan_scene },
					   directions, NULL),
			 0);
	assert_true(directions[RS_RECEIVED].duty_cycle == 0 &&
		    isnan(directions[RS_RECEIVED].busy_gbps));
	return directions[RS_SENT];
}

/* Of the rows that end after @from_s. A slow counter leaves the last two unknown at most. */
static double worst_error_gbps(const struct scene *scene, double from_s)
{
	double worst_gbps = 0;

	for (size_t i = 0; i < scene->count; i++) {
		const struct rs_recorded_row *row = &scene->rows[i];

		if (row->unmeasured[RS_SENT])
			assert_true(rs_seconds(scene->rows[scene->count - 1].end_ns - row->end_ns) <
				    1.2 * scene->refresh_s);
		else if (rs_seconds(row->end_ns) > from_s)
			worst_gbps = fmax(worst_gbps, fabs(rs_row_gbps(row) - 100));
	}
	return worst_gbps;
}

static void readings_do_not_beat_against_rows_of_any_length(void **state)
{
	static const int64_t wanted_ms[] = { 1, 30, 100, 130, 250, 1000 };

	for (size_t i = 0; i < RS_COUNT_OF(wanted_ms); i++) {
		struct scene scene = { 1, 1, -9, .wanted_ns = wanted_ms[i] * RS_MS, .seed = i };

		play(&scene, 26 * RS_SECOND);
		assert_int_equal(scene.interval_ns / RS_MS,
				 wanted_ms[i] < 100 ? 100 : wanted_ms[i]);
		assert_near(worst_error_gbps(&scene, 0), 0, 1e-4);
	}
}

static void a_slow_counter_does_not_make_bursts_of_a_steady_rate(void **state)
{
	struct rs_random random = { 1 };
	double early_gbps = 0, late_gbps = 0;

	for (uint64_t seed = 0; seed < 200; seed++) {
		struct scene scene = {
			1, 1, -9, uniform(&random, 0.25, 2), uniform(&random, 0, 2), .seed = seed
		};

		play(&scene, 120 * RS_SECOND);
		assert_true(rs_seconds(scene.interval_ns) > 0.7 * scene.refresh_s);
		assert_near(sent_bursts(&scene).duty_cycle, 1, 1e-9);
		assert_near(sent_bursts(&scene).busy_gbps, 100, 0.3);
		early_gbps = fmax(early_gbps, worst_error_gbps(&scene, 0) * scene.refresh_s);
		late_gbps = fmax(late_gbps, worst_error_gbps(&scene, 60) * scene.refresh_s);
	}
	print_message(
		"# a row's worst error, times the refresh in s: %.1f%%, and %.1f%% after 60 s\n",
		early_gbps, late_gbps);
	/* Taken at the readings' times, it would be a whole pace: 10. */
	assert_true(early_gbps < 8 && late_gbps < 5);
}

static void a_slow_counter_that_shows_late_is_spread_and_flagged(void **state)
{
	struct scene scene = { 1, 1, 10, .refresh_s = 1, .phase_s = 0.33 };

	play(&scene, 30 * RS_SECOND);
	assert_int_equal(scene.interval_ns, PACE_NS);
	assert_near(worst_error_gbps(&scene, 11), 0, 1);
	assert_true(scene.rows[200].flags & RS_FLAG_SMOOTHED);
	assert_int_equal(scene.rows[90].bytes, 0);
}

static void bursts_give_their_rate_and_duty_cycle(void **state)
{
	struct rs_random random = { 2 };
	double worst = 0;

	for (uint64_t seed = 0; seed < 200; seed++) {
		double burst_s = uniform(&random, 0.3, 3),
		       cycle_s = burst_s + uniform(&random, 0.3, 5);
		struct scene scene = { cycle_s, burst_s / cycle_s, uniform(&random, -3, 3),
				       .seed = seed };
		struct rs_bursts sent;
		double bytes;

		play(&scene, 60 * RS_SECOND);
		sent = sent_bursts(&scene);
		bytes = bytes_by(&scene, 60) - bytes_by(&scene, 0);
		assert_int_equal(scene.interval_ns, PACE_NS);
		assert_near(sent.bytes / bytes, 1, 0.01);
		assert_true(burst_s < 0.6 || !sent.too_short);
		worst = fmax(worst, fabs(sent.busy_gbps / 100 - 1));
		worst = fmax(worst, fabs(sent.duty_cycle / (bytes / 12.5e9 / 60) - 1));
	}
	print_message("# worst error of the busy rate or the duty cycle: %.1f%%\n", 100 * worst);
	assert_true(worst < 0.03);
}

static void short_even_bursts_in_uncached_counters_are_the_jobs_own(void **state)
{
	struct scene scene = { 1, 0.02, 0.04, .real_sysfs = true };

	play(&scene, 20 * RS_SECOND);
	assert_int_equal(scene.interval_ns, PACE_NS);
	assert_true(sent_bursts(&scene).duty_cycle < 0.21);
	assert_true(sent_bursts(&scene).too_short);
}

static void silence_and_a_reset_leave_empty_rows_and_no_spike(void **state)
{
	struct scene scene = { 1, 1, -9, .mute_from_s = 5, .mute_to_s = 15, .reset_s = 20.05 };
	size_t empty = 0;

	play(&scene, 30 * RS_SECOND);
	assert_int_equal(scene.count, 300);
	for (size_t i = 0; i < scene.count; i++) {
		empty += scene.rows[i].unmeasured[RS_SENT];
		if (!scene.rows[i].unmeasured[RS_SENT])
			assert_near(rs_row_gbps(&scene.rows[i]), 100, 1e-4);
	}
	assert_in_range(empty, 101, 105);
	assert_near(sent_bursts(&scene).duty_cycle, 1, 1e-9);
}

static json_t *figures_of(const char *series)
{
	struct rs_path path = scratch_file("watched.csv", series);
	struct rs_input input = { path.text, .window = { -INFINITY, INFINITY } };
	struct rs_error err;
	struct rs_run run;
	json_t *figures;

	assert_int_equal(rs_run_open(&input, NULL, &run, &err), 0);
	figures = rs_watch_figures(&run, &err);
	rs_run_close(&run);
	return figures;
}

static void each_direction_has_its_own_cnps_and_pauses(void **state)
{
	json_t *figures = figures_of("time_s,gbps,gbps_reverse,local_cnp_handled,local_cnp_sent,"
				     "local_pause_rx_us,local_pause_tx\n"
				     "1,8,16,10,1,,\n2,8,16,20,1,500000,4\n3,,16,99,1,,\n4,8,16,30,"
				     "1,500000,4\n5,8,16,40,1,,\n");

	assert_near(rs_watch_figure(figures, "sent", "cnps_per_gb"), 25, 1e-9);
	assert_near(rs_watch_figure(figures, "received", "cnps_per_gb"), 0.5, 1e-9);
	assert_near(rs_watch_figure(figures, "sent", "paused_share"), 0.25, 1e-9);
	assert_near(rs_watch_figure(figures, "received", "pauses_per_s"), 2, 1e-9);
	assert_true(json_is_null(
		json_object_get(json_object_get(figures, "received"), "paused_share")));
	assert_true(json_is_null(json_object_get(figures, "loss_events")));
	json_decref(figures);
}

static void ports_rank_by_their_gravest_notable_sign(void **state)
{
	static const char *const cells[][2] = {
		{ "8,0,0,0,1", "1 link errors or drops" },
		{ "8,0,9000,50000,0", "5% of the time paused while sending" },
		{ "8,0,9000,10,0", "9000 CNPs per GB while sending" },
		{ "8,0,200,0,0", "200 CNPs per GB while sending" },
		{ "8,0,2,10,0", "0.001% of the time paused while sending" },
		{ ",,2,0,0", "2 CNPs while sending" },
		{ "8,0,,,", "no problems counted, but CNPs and pauses are not recorded" },
		{ "8,0,0,0,0", "no problems counted" },
		{ "0,0,0,0,0", "idle" },
	};
	json_t *ports = json_array();

	for (size_t i = 0; i < RS_COUNT_OF(cells); i++)
		json_array_insert_new(
			ports, 0,
			json_pack("{so}", "watch",
				  figures_of(rs_path("time_s,gbps,gbps_reverse,local_cnp_handled,"
						     "local_pause_rx_us,local_phy_errors\n1,%s\n",
						     cells[i][0])
						     .text)));
	assert_int_equal(rs_rank_ports(ports, NULL), 0);
	for (size_t i = 0; i < RS_COUNT_OF(cells); i++)
		assert_string_equal(rs_json_get_text(json_array_get(ports, i), "reason"),
				    cells[i][1]);
	json_decref(ports);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rdma_counters_beat_the_netdevs_until_they_saturate),
		cmocka_unit_test(a_port_under_vfs_is_measured_on_the_wire),
		cmocka_unit_test(a_wrap_is_counted_and_a_reset_costs_one_direction_one_reading),
		cmocka_unit_test(both_ip_versions_add_up_and_an_unreadable_value_waits),
		cmocka_unit_test(readings_do_not_beat_against_rows_of_any_length),
		cmocka_unit_test(a_slow_counter_does_not_make_bursts_of_a_steady_rate),
		cmocka_unit_test(a_slow_counter_that_shows_late_is_spread_and_flagged),
		cmocka_unit_test(bursts_give_their_rate_and_duty_cycle),
		cmocka_unit_test(short_even_bursts_in_uncached_counters_are_the_jobs_own),
		cmocka_unit_test(silence_and_a_reset_leave_empty_rows_and_no_spike),
		cmocka_unit_test(each_direction_has_its_own_cnps_and_pauses),
		cmocka_unit_test(ports_rank_by_their_gravest_notable_sign),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
