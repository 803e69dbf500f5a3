#include "check.h"
#include "record/recorder.h"
#include "src/run/default_interval.h"
#include "traffic/progress_ring.h"

enum { ROOM = 4096 };

/* A recorder, and all that it has put out. */
struct rig {
	struct rs_recorder *recorder;
	char header[512], events[1024], readings[1024];
	size_t count;
	struct rs_recorded_row rows[ROOM];
	double cells[ROOM][4]; /* NAN where it was not read. */
};

static void on_header(void *context, const struct rs_cell *cells, size_t count)
{
	struct rig *rig = context;

	for (size_t i = 0; i < count; i++)
		rs_append(rig->header, sizeof(rig->header), "%s ", cells[i].column);
}

static void on_row(void *context, const struct rs_recorded_row *row)
{
	struct rig *rig = context;

	assert_true(rig->count < ROOM && row->cell_count <= 4);
	for (size_t i = 0; i < row->cell_count; i++)
		rig->cells[rig->count][i] = row->cells[i].read ? (double)row->cells[i].rise : NAN;
	rig->rows[rig->count++] = *row;
}

static void on_reading(void *context, enum rs_host host, const struct rs_sample *sample,
		       const struct rs_reading *reading)
{
	struct rig *rig = context;

	rs_append(rig->readings, sizeof(rig->readings), "%s=%llu ", reading->name,
		  (unsigned long long)reading->raw);
}

static void on_event(void *context, const struct rs_event *event)
{
	struct rig *rig = context;

	rs_append(rig->events, sizeof(rig->events), "%s ", event->kind);
}

static int make_rig(void **state)
{
	struct rig *rig = calloc(1, sizeof(*rig));

	rig->recorder = rs_recorder_create(
		&(struct rs_recorder_sink){ rig, on_header, on_row, on_reading, on_event });
	*state = rig;
	return 0;
}

static int free_rig(void **state)
{
	struct rig *rig = *state;

	rs_recorder_destroy(rig->recorder);
	free(rig);
	return 0;
}

static void complete(struct rig *rig, int64_t ms, uint64_t total_bytes)
{
	rs_recorder_add_progress(rig->recorder, &(struct rs_progress){ ms * RS_MS, ms * RS_MS,
								       .bytes = total_bytes });
}

static void sample(struct rig *rig, enum rs_host host, const char *source, int64_t ms,
		   const char *name, uint64_t raw)
{
	struct rs_sample *one = rs_sample_create(source);

	one->time_ns = ms * RS_MS;
	rs_sample_add(one, name, raw, true);
	rs_recorder_add_sample(rig->recorder, host, one);
	rs_sample_destroy(one);
}

static void read_local(struct rig *rig, int64_t ms, const char *name, uint64_t raw)
{
	sample(rig, RS_LOCAL, RS_SOURCE_DRIVER, ms, name, raw);
}

static size_t advance(struct rig *rig)
{
	assert_int_equal(rs_recorder_advance(rig->recorder, RS_NO_END_NS, NULL), 0);
	return rig->count;
}

static void finish(struct rig *rig, int64_t ms)
{
	assert_int_equal(rs_recorder_finish(rig->recorder, ms * RS_MS, NULL), 0);
}

static void a_completion_is_spread_over_the_time_since_the_last(void **state)
{
	struct rig *rig = *state;

	rs_recorder_start(rig->recorder, 10 * RS_MS);
	complete(rig, 25, 2500);
	complete(rig, 40, 5500);
	finish(rig, 40);
	assert_int_equal(rig->count, 4);
	assert_int_equal(rig->rows[0].bytes, 1000);
	assert_int_equal(rig->rows[1].bytes, 1000);
	assert_int_equal(rig->rows[2].bytes, 1500);
	assert_int_equal(rig->rows[3].bytes, 2000);
}

static void it_reaches_back_a_second_at_max(void **state)
{
	struct rig *rig = *state;

	rs_recorder_start(rig->recorder, 500 * RS_MS);
	complete(rig, 3000, 1000);
	finish(rig, 3000);
	assert_int_equal(rig->rows[3].bytes, 0);
	assert_int_equal(rig->rows[4].bytes, 500);
	assert_int_equal(rig->rows[5].bytes, 500);
}

static void rows_come_while_nothing_completes(void **state)
{
	struct rig *rig = *state;

	rs_recorder_start(rig->recorder, 100 * RS_MS);
	rs_recorder_add_progress(rig->recorder, &(struct rs_progress){ .polled_ns = 1550 * RS_MS });
	assert_int_equal(advance(rig), 5);
}

static void a_gap_shows_in_every_row_that_it_spans(void **state)
{
	struct rig *rig = *state;

	rs_recorder_start(rig->recorder, 10 * RS_MS);
	rs_recorder_add_progress(rig->recorder, &(struct rs_progress){ .polled_ns = 35 * RS_MS,
								       .gap_ns = 20 * RS_MS });
	finish(rig, 50);
	for (size_t i = 0; i < 5; i++)
		assert_int_equal(rig->rows[i].stall_ns, i >= 1 && i <= 3 ? 20 * RS_MS : 0);
}

/* Two threads forward and one back, each at 1,000 bytes a millisecond until its own end. */
static void a_direction_has_a_rate_only_while_all_its_threads_run(void **state)
{
	static const struct rs_stream streams[] = { { RS_SENT, true, true },
						    { RS_SENT, true, true },
						    { RS_RECEIVED, true, true } };
	struct rs_random random = { 1 };

	for (int round = 0; round < 200; round++) {
		int64_t ends_ms[3], last_ms = 0;
		uint64_t bytes[RS_DIRECTIONS] = { 0 };
		struct rig *rig;

		free_rig(state);
		make_rig(state);
		rig = *state;
		rs_recorder_set_streams(rig->recorder, streams, 3);
		rs_recorder_start(rig->recorder, 10 * RS_MS);
		for (uint8_t i = 0; i < 3; i++) {
			ends_ms[i] = (int64_t)uniform(&random, i < 2 ? 11 : 1, 100);
			last_ms = ends_ms[i] > last_ms ? ends_ms[i] : last_ms;
			rs_recorder_add_progress(
				rig->recorder,
				&(struct rs_progress){ ends_ms[i] * RS_MS, ends_ms[i] * RS_MS,
						       1000 * ends_ms[i], .stream = i });
			rs_recorder_end_stream(rig->recorder, i, 0);
		}
		finish(rig, last_ms);
		for (size_t i = 0; i < rig->count; i++) {
			const struct rs_recorded_row *row = &rig->rows[i];
			const bool runs[] = { row->end_ns < fmin(ends_ms[0], ends_ms[1]) * RS_MS,
					      row->end_ns < ends_ms[2] * RS_MS || !i };

			for (enum rs_direction direction = 0; direction < RS_DIRECTIONS;
			     direction++) {
				bytes[direction] += rs_row_bytes(row, direction);
				assert_int_equal(row->unmeasured[direction], !runs[direction]);
				if (runs[direction])
					assert_near(rs_row_direction_gbps(row, direction),
						    direction == RS_SENT ? 0.016 : 0.008, 1e-5);
			}
		}
		assert_int_equal(bytes[RS_SENT], 1000 * (ends_ms[0] + ends_ms[1]));
		assert_int_equal(bytes[RS_RECEIVED], 1000 * ends_ms[2]);
	}
}

static void messages_lost_at_the_end_leave_rows_of_zero(void **state)
{
	struct rig *rig = *state;

	rs_recorder_start(rig->recorder, 10 * RS_MS);
	complete(rig, 10, 1000);
	rs_recorder_end_stream(rig->recorder, 0, 35 * RS_MS);
	finish(rig, 40);
	assert_true(rs_row_gbps(&rig->rows[2]) == 0 && isnan(rs_row_gbps(&rig->rows[3])));
}

static void a_last_completion_that_is_seen_late_draws_no_dip(void **state)
{
	struct rig *rig = *state;

	rs_recorder_start(rig->recorder, 10 * RS_MS);
	complete(rig, 25, 25000);
	rs_recorder_add_progress(
		rig->recorder,
		&(struct rs_progress){ 45 * RS_MS, 45 * RS_MS, 26000, .gap_ns = 20 * RS_MS });
	rs_recorder_end_stream(rig->recorder, 0, 0);
	finish(rig, 45);
	for (size_t i = 0; i < 5; i++)
		assert_int_equal(rig->rows[i].unmeasured[RS_SENT], i >= 2);
}

static void a_rise_goes_where_it_was_read_and_other_rows_stay_empty(void **state)
{
	struct rig *rig = *state;

	read_local(rig, -5, "rp_cnp_handled", 100);
	read_local(rig, -1, "rp_cnp_handled", 1000);
	rs_recorder_start(rig->recorder, 10 * RS_MS);
	read_local(rig, 15, "rp_cnp_handled", 1003);
	read_local(rig, 25, "rp_cnp_handled", 1003);
	read_local(rig, 90, "rp_cnp_handled", 1010);
	finish(rig, 40);
	assert_string_equal(rig->header, "local_cnp_handled ");
	assert_true(isnan(rig->cells[0][0]));
	assert_near(rig->cells[1][0], 3, 0);
	assert_near(rig->cells[2][0], 0, 0);
	assert_near(rig->cells[3][0], 7, 0);
}

static void rows_wait_a_second_for_the_remote_host_and_lose_no_late_reading(void **state)
{
	struct rig *rig = *state;

	sample(rig, RS_REMOTE, RS_SOURCE_DRIVER, 0, "np_cnp_sent", 0);
	rs_recorder_start(rig->recorder, 100 * RS_MS);
	complete(rig, 900, 900);
	assert_int_equal(advance(rig), 0);
	complete(rig, 1250, 1250);
	assert_int_equal(advance(rig), 2);
	sample(rig, RS_REMOTE, RS_SOURCE_DRIVER, 150, "np_cnp_sent", 4);
	finish(rig, 1250);
	assert_near(rig->cells[2][0], 4, 0);
	assert_int_equal(rig->rows[2].flags, RS_FLAG_LATE);
}

static void a_wrap_is_a_rise_and_a_reset_keeps_only_what_came_since(void **state)
{
	struct rig *rig = *state;

	read_local(rig, 0, "out_of_sequence", 4294967290);
	rs_recorder_start(rig->recorder, 10 * RS_MS);
	read_local(rig, 5, "out_of_sequence", 4294967295);
	read_local(rig, 15, "out_of_sequence", 900);
	read_local(rig, 25, "out_of_sequence", 2);
	read_local(rig, 35, "out_of_sequence", 5);
	read_local(rig, 45, "out_of_sequence", 4);
	finish(rig, 50);
	assert_near(rig->cells[0][0], 5, 0);
	assert_near(rig->cells[1][0], 901, 0);
	assert_near(rig->cells[2][0], 2, 0);
	assert_int_equal(rig->rows[2].flags, RS_FLAG_RESET);
	assert_near(rig->cells[3][0], 3, 0);
	assert_true(isnan(rig->cells[4][0]));
	assert_string_equal(rig->events, "counter-reset counter-reset ");
}

static void a_saturated_counter_is_unknown_not_still(void **state)
{
	struct rig *rig = *state;

	sample(rig, RS_LOCAL, RS_SOURCE_PORT, 0, "symbol_error", 65000);
	rs_recorder_start(rig->recorder, 10 * RS_MS);
	for (int ms = 5; ms < 30; ms += 10)
		sample(rig, RS_LOCAL, RS_SOURCE_PORT, ms, "symbol_error", 65535);
	finish(rig, 30);
	assert_true(isnan(rig->cells[2][0]));
	assert_int_equal(rig->rows[2].flags, RS_FLAG_SATURATED);
	assert_string_equal(rig->events, "counter-saturated ");
}

static void twins_count_once_and_parts_add_up(void **state)
{
	struct rig *rig = *state;

	for (int ms = 0; ms <= 10; ms += 10) {
		read_local(rig, ms, "ip4OutOctets", 10 * ms);
		read_local(rig, ms, "ip6OutOctets", 2 * ms);
		sample(rig, RS_LOCAL, RS_SOURCE_PORT, ms, "port_xmit_data", 500 * ms);
		sample(rig, RS_REMOTE, RS_SOURCE_PORT, ms, "port_rcv_data", 3 * ms);
		if (!ms)
			rs_recorder_start(rig->recorder, 10 * RS_MS);
	}
	finish(rig, 10);
	assert_string_equal(rig->header, "local_tx_bytes remote_rx_bytes ");
	assert_near(rig->cells[0][0], 120, 0);
	assert_near(rig->cells[0][1], 4 * 30, 0);
}

static void unnamed_and_late_counters_are_recorded_when_they_change(void **state)
{
	struct rig *rig = *state;

	read_local(rig, 0, "vendor_special", 8);
	rs_recorder_start(rig->recorder, 10 * RS_MS);
	read_local(rig, 5, "vendor_special", 8);
	read_local(rig, 6, "vendor_special", 3);
	read_local(rig, 7, "cc_rx_cnp_pkts", 1);
	read_local(rig, 8, "cc_rx_cnp_pkts", 2);
	finish(rig, 10);
	assert_string_equal(rig->header, "");
	assert_string_equal(rig->readings,
			    "vendor_special=8 vendor_special=3 cc_rx_cnp_pkts=1 cc_rx_cnp_pkts=2 ");
	assert_string_equal(rig->events, "");
}

static void drain(struct rs_progress_ring *meter, struct rig *rig)
{
	struct rs_progress progress;

	while (rs_progress_ring_take(meter, &progress))
		rs_recorder_add_progress(rig->recorder, &progress);
	advance(rig);
}

/* Feeds every poll to @full, and the same through a meter to @thinned. Returns the total bytes. */
static uint64_t poll_at_random(uint64_t seed, struct rig *full, struct rig *thinned, bool drains)
{
	struct rs_random random = { seed };
	int64_t interval_ns = RS_US * (int64_t)uniform(&random, 100, 30000), now_ns = 0;
	double chance = exp(uniform(&random, -5, 0));
	struct rs_progress each = { 0 };
	struct rs_progress_ring meter;

	assert_true(rs_progress_ring_init(&meter, interval_ns, 4 * interval_ns));
	rs_recorder_start(full->recorder, interval_ns);
	rs_recorder_start(thinned->recorder, interval_ns);
	while (now_ns < 200 * interval_ns) {
		uint64_t bytes = each.bytes + (rs_random_unit(&random) < chance ? 65536 : 0);

		now_ns += 1 + (int64_t)((double)interval_ns * exp(uniform(&random, -12, 1)));
		each.gap_ns = 0;
		rs_progress_ring_note(&each, now_ns, bytes);
		rs_recorder_add_progress(full->recorder, &each);
		rs_progress_ring_poll(&meter, now_ns, bytes);
		if (drains)
			drain(&meter, thinned);
	}
	drain(&meter, thinned);
	rs_recorder_add_progress(thinned->recorder, &meter.now);
	rs_recorder_finish(full->recorder, now_ns, NULL);
	rs_recorder_finish(thinned->recorder, now_ns, NULL);
	rs_progress_ring_release(&meter);
	return each.bytes;
}

static void thinning_changes_no_row_and_dropping_loses_no_byte(void **state)
{
	for (uint64_t seed = 0; seed < 60; seed++) {
		bool drains = seed % 3;
		uint64_t total, sum = 0;
		unsigned flags = 0;
		struct rig *full, *thinned;

		make_rig((void **)&full);
		make_rig((void **)&thinned);
		total = poll_at_random(seed, full, thinned, drains);
		assert_int_equal(thinned->count, full->count);
		for (size_t i = 0; i < full->count; i++) {
			assert_int_equal(thinned->rows[i].start_ns,
					 i ? thinned->rows[i - 1].end_ns : 0);
			if (drains) {
				assert_int_equal(thinned->rows[i].bytes, full->rows[i].bytes);
				assert_int_equal(thinned->rows[i].stall_ns, full->rows[i].stall_ns);
			}
			sum += thinned->rows[i].bytes;
			flags |= thinned->rows[i].flags;
		}
		assert_int_equal(sum, total);
		assert_int_equal(flags, drains ? 0 : RS_FLAG_SMOOTHED);
		free_rig((void **)&full);
		free_rig((void **)&thinned);
	}
}

static void qps_that_finish_in_bunches_give_even_rows(void **state)
{
	struct rig *rig = *state;
	struct rs_progress_ring meter;
	uint64_t bytes = 0;

	/* Eight messages of 700 bytes finish within 8 us, every 700 us. */
	assert_true(rs_progress_ring_init(&meter, 10 * RS_MS, RS_SECOND));
	meter.round_bytes = 8 * 700;
	rs_recorder_start(rig->recorder, 10 * RS_MS);
	for (int64_t us = 1; us <= 500000; us++) {
		bytes += (us - 1) % 700 >= 692 ? 700 : 0;
		rs_progress_ring_poll(&meter, us * RS_US, bytes);
	}
	drain(&meter, rig);
	assert_int_equal(rig->count, 49);
	for (size_t i = 0; i < rig->count; i++)
		assert_near((double)rig->rows[i].bytes, 80000, 1);
	rs_progress_ring_release(&meter);
}

static void the_default_interval_widens_on_a_slow_link(void **state)
{
	assert_int_equal(rs_interval_for(37000, 50 * RS_MS), 10 * RS_MS);
	/* 64 KiB messages at 30 Mb/s. */
	assert_int_equal(rs_interval_for(3, 50 * RS_MS), 0);
	assert_int_equal(rs_interval_for(28, 500 * RS_MS), 100 * RS_MS);
	assert_int_equal(rs_interval_for(0, RS_SECOND), RS_SECOND);
}

#define RIGGED(test) cmocka_unit_test_setup_teardown(test, make_rig, free_rig)

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIGGED(a_completion_is_spread_over_the_time_since_the_last),
		RIGGED(it_reaches_back_a_second_at_max),
		RIGGED(rows_come_while_nothing_completes),
		RIGGED(a_gap_shows_in_every_row_that_it_spans),
		RIGGED(a_direction_has_a_rate_only_while_all_its_threads_run),
		RIGGED(messages_lost_at_the_end_leave_rows_of_zero),
		RIGGED(a_last_completion_that_is_seen_late_draws_no_dip),
		RIGGED(a_rise_goes_where_it_was_read_and_other_rows_stay_empty),
		RIGGED(rows_wait_a_second_for_the_remote_host_and_lose_no_late_reading),
		RIGGED(a_wrap_is_a_rise_and_a_reset_keeps_only_what_came_since),
		RIGGED(a_saturated_counter_is_unknown_not_still),
		RIGGED(twins_count_once_and_parts_add_up),
		RIGGED(unnamed_and_late_counters_are_recorded_when_they_change),
		RIGGED(thinning_changes_no_row_and_dropping_loses_no_byte),
		RIGGED(qps_that_finish_in_bunches_give_even_rows),
		RIGGED(the_default_interval_widens_on_a_slow_link),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
