/* Both ends' ping loops in virtual time, with planted faults, through the protocol to the tally. */
#include "base/json.h"
#include "check.h"
#include "latency/messages.h"
#include "latency/report.h"
#include "src/latency/folder.h"
#include "src/latency/pingpong.h"

enum { WIRE_ROOM = 1024 };
/* A host can be stalled before any of them. */
enum part { POLL, READ_CLOCK, SEND, PARTS };

#define REMOTE_AHEAD_NS (1000 * RS_SECOND)

struct host {
	struct rs_pingpong pingpong;
	enum part next;
	uint32_t in, out, last_byte;
	int64_t stall_from_ns, stall_ns, slices;
	/* What is on its way to it, in order. */
	struct {
		int64_t due_ns;
		uint32_t word;
	} wire[WIRE_ROOM];
	size_t sent, received;
};

struct model {
	struct rs_ping_plan plan;
	bool lossy;
	int64_t step_ns, direction_ns;
	double loss, duplicates;
	int64_t jam_from_ns, jam_ns; /* The first message from then on is held up for so long. */
	int64_t away_from_ns, away_until_ns; /* Meanwhile nobody takes slices. */
	struct rs_random random;

	struct host hosts[2];
	uint64_t pings_hit[2]; /* By who started them: the ping or its answer was dropped. */
	struct rs_latency_stats *stats;
};

static struct model model;

static void set_up(uint64_t seed, bool lossy)
{
	rs_latency_stats_destroy(model.stats);
	model = (struct model){
		.plan = { 10 * RS_MS, 100 * RS_MS, 0, 500 * RS_MS },
		.lossy = lossy,
		.step_ns = 5 * RS_US,
		.direction_ns = 50 * RS_US,
		.random = { seed },
		.stats = rs_latency_stats_create(RS_SEND, (int[]){ 3, 3 }),
	};
}

static void send_word(enum rs_host from, int64_t now_ns, uint32_t word)
{
	uint32_t flags = model.hosts[from].pingpong.step.out;
	bool reads = model.stats->op == RS_READ && word & RS_PING_ASKS;
	struct host *to = &model.hosts[reads ? from : !from];
	int64_t due_ns = now_ns + (1 + reads) * model.direction_ns;

	if (reads)
		word = RS_PING_ANSWERS | (word & RS_PING_NUMBER);
	if (model.stats->op == RS_WRITE)
		word = (uint8_t)word;

	if (rs_random_unit(&model.random) < model.loss) {
		model.pings_hit[from] += !!(flags & RS_PING_ASKS);
		model.pings_hit[!from] += !!(flags & RS_PING_ANSWERS);
		return;
	}
	if (model.jam_ns && now_ns >= model.jam_from_ns) {
		due_ns += model.jam_ns;
		model.jam_ns = 0;
	}
	do {
		assert_true(to->sent - to->received < WIRE_ROOM);
		to->wire[to->sent % WIRE_ROOM].due_ns = due_ns;
		to->wire[to->sent++ % WIRE_ROOM].word = word;
	} while (rs_random_unit(&model.random) < model.duplicates);
}

/* Each WRITE replaces the one before, and shows only as a change. */
static uint32_t poll_memory(struct host *host, int64_t now_ns)
{
	uint32_t before = host->last_byte;

	while (host->received < host->sent &&
	       host->wire[host->received % WIRE_ROOM].due_ns <= now_ns)
		host->received++;
	if (host->received)
		host->last_byte = host->wire[(host->received - 1) % WIRE_ROOM].word;
	return host->last_byte == before ? 0 : host->last_byte;
}

static void step(enum rs_host which, int64_t now_ns)
{
	struct host *host = &model.hosts[which];
	size_t first = host->received % WIRE_ROOM;

	if (now_ns >= host->stall_from_ns && now_ns < host->stall_from_ns + host->stall_ns)
		return;
	if (host->next == POLL) {
		bool arrived = host->received < host->sent && host->wire[first].due_ns <= now_ns;

		host->in = arrived ? host->wire[first].word : 0;
		host->received += arrived;
		if (model.stats->op == RS_WRITE)
			host->in = poll_memory(host, now_ns);
	} else if (host->next == READ_CLOCK) {
		host->out = rs_pingpong_step(&host->pingpong, now_ns + which * REMOTE_AHEAD_NS,
					     host->in);
	} else {
		if (host->out)
			send_word(which, now_ns, host->out);
		rs_pingpong_record(&host->pingpong);
	}
	host->next = (host->next + 1) % PARTS;
}

/* The far clock is mapped 300 us wrong, which is several pings. */
static void deliver(enum rs_host host, struct rs_slice *slice)
{
	int64_t ahead_ns = host * (REMOTE_AHEAD_NS + 300 * RS_US),
		number = model.hosts[host].slices++;
	json_t *message = rs_slice_to_json(slice, number);
	struct rs_error err;

	assert_int_equal(rs_slice_from_json(message, number, slice, &err), 0);
	json_decref(message);
	slice->start_ns -= ahead_ns;
	slice->end_ns -= ahead_ns;
	for (size_t i = 0; i < slice->slow.count; i++)
		slice->slow.items[i].end_ns -= ahead_ns;
	for (size_t i = 0; i < slice->holds.count; i++)
		slice->holds.items[i].end_ns -= ahead_ns;
	assert_true(rs_latency_stats_add(model.stats, host, slice));
	rs_latency_stats_attribute(model.stats, false);
}

static void play(void)
{
	static struct rs_slice slice;
	const struct rs_ping_stats *from = model.stats->from;

	for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++) {
		struct rs_pingpong *pingpong = &model.hosts[host].pingpong;

		*pingpong = (struct rs_pingpong){ .plan = model.plan,
						  .op = model.stats->op,
						  .leads = host == RS_LOCAL,
						  .lossy = model.lossy };
		/* A small ring, as for long rows: a full-sized one takes long to clear. */
		assert_true(rs_slice_ring_init(&pingpong->slice_ring, RS_SECOND));
	}
	for (int64_t now_ns = 0; !from[RS_LOCAL].done || !from[RS_REMOTE].done;
	     now_ns += model.step_ns) {
		assert_true(now_ns < 20 * RS_SECOND);
		for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++) {
			step(host, now_ns);
			while ((now_ns < model.away_from_ns || now_ns >= model.away_until_ns) &&
			       rs_slice_ring_take(&model.hosts[host].pingpong.slice_ring, &slice))
				deliver(host, &slice);
		}
	}
	for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++) {
		assert_true(rs_pingpong_close(&model.hosts[host].pingpong, &slice));
		deliver(host, &slice);
		rs_slice_ring_release(&model.hosts[host].pingpong.slice_ring);
	}
	rs_latency_stats_attribute(model.stats, true);
}

static uint64_t blamed(enum rs_outlier_cause cause)
{
	return model.stats->from[RS_LOCAL].by_cause[cause] +
	       model.stats->from[RS_REMOTE].by_cause[cause];
}

static uint64_t outliers(void)
{
	return model.stats->from[RS_LOCAL].outliers + model.stats->from[RS_REMOTE].outliers;
}

static void assert_all_laid_to(enum rs_outlier_cause cause)
{
	assert_true(outliers() > 0);
	assert_int_equal(blamed(cause), outliers());
}

static void a_quiet_link_gives_its_round_trip_from_both_ends_and_no_outlier(void **state)
{
	set_up(1, false);
	play();
	for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++) {
		const struct rs_ping_stats *from = &model.stats->from[host];

		/* Each way takes 50 us, and the loop 10 more. */
		assert_int_equal(from->trips.min_ns, 120 * RS_US);
		assert_int_equal(from->trips.max_ns, 120 * RS_US);
		/* Half of what is left after a warm-up of 10 ms. */
		assert_near((double)from->trips.count, 45e3 / 120, 25);
		assert_true(from->warm_up.count > 0);
	}
	assert_int_equal(outliers(), 0);
}

static void a_stall_is_laid_to_its_host_wherever_it_falls(void **state)
{
	unsigned hit[2][2] = { 0 };

	for (uint64_t seed = 0; seed < 120; seed++) {
		enum rs_host host = seed % 2;
		int64_t stall_ns = seed < 8 ? 200 * RS_MS : 2 * RS_MS, longest_ns = 0;

		set_up(seed, seed / 2 % 2);
		model.stats->op = seed / 4 % 2 ? RS_WRITE : RS_SEND;
		model.plan.duration_ns = 20 * RS_MS;
		/* Short turns, so that many stalls fall on a change of turn. */
		model.plan.interval_ns = seed % 3 ? RS_MS : 10 * RS_MS;
		model.hosts[host].stall_from_ns = (int64_t)uniform(&model.random, 8e6, 17e6);
		model.hosts[host].stall_ns = stall_ns;
		play();
		assert_all_laid_to(host == RS_LOCAL ? RS_OUTLIER_CAUSE_LOCAL
						    : RS_OUTLIER_CAUSE_REMOTE);
		for (enum rs_host from = RS_LOCAL; from <= RS_REMOTE; from++) {
			const struct rs_ping_stats *direction = &model.stats->from[from];

			assert_int_equal(direction->lost + direction->late, 0);
			hit[host][from] += direction->kept_count > 0;
			if (direction->trips.max_ns > longest_ns)
				longest_ns = direction->trips.max_ns;
		}
		assert_near((double)longest_ns, (double)stall_ns, 150e3);
	}
	assert_true(hit[0][0] && hit[0][1] && hit[1][0] && hit[1][1]);
}

static void pings_that_time_out_in_a_stall_are_laid_to_it_and_their_answers_set_aside(void **state)
{
	uint64_t all_lost = 0;

	for (uint64_t seed = 0; seed < 16; seed++) {
		enum rs_host host = seed % 2;
		const struct rs_ping_stats *stalled, *waiting;

		set_up(seed, true);
		model.plan.timeout_ns = 5 * RS_MS;
		model.hosts[host].stall_from_ns = (int64_t)uniform(&model.random, 20e6, 40e6);
		model.hosts[host].stall_ns = 33 * RS_MS;
		play();
		stalled = &model.stats->from[host];
		waiting = &model.stats->from[!host];
		assert_all_laid_to(host == RS_LOCAL ? RS_OUTLIER_CAUSE_LOCAL
						    : RS_OUTLIER_CAUSE_REMOTE);
		assert_int_equal(stalled->lost, 0);
		assert_int_equal(waiting->late, waiting->lost);
		/* A late answer, taken for the next ping's, would be faster than the link. */
		assert_true(waiting->trips.min_ns >= 110 * RS_US);
		all_lost += waiting->lost;
	}
	assert_true(all_lost > 16);
}

static void under_loss_or_duplicates_every_ping_is_counted_once(void **state)
{
	for (uint64_t seed = 0; seed < 24; seed++) {
		set_up(seed, true);
		model.plan = (struct rs_ping_plan){ RS_MS, 0, 150, RS_MS };
		model.step_ns = 10 * RS_US;
		*(seed % 3 ? &model.loss : &model.duplicates) = uniform(&model.random, 0.02, 0.2);
		model.plan.duration_ns = seed % 2 ? 0 : 10 * RS_SECOND;
		play();
		for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++) {
			const struct rs_ping_stats *from = &model.stats->from[host];

			assert_int_equal(from->trips.count + from->lost, 150);
			assert_int_equal(from->lost + from->warm_up_lost, model.pings_hit[host]);
			assert_int_equal(from->late > 0, model.duplicates > 0);
			assert_true(from->trips.min_ns >= 2 * model.direction_ns);
		}
	}
}

/* In each stall, more pings time out than a byte has numbers. */
static void writes_keep_their_numbers_through_any_run_of_losses(void **state)
{
	for (uint64_t seed = 0; seed < 24; seed++) {
		set_up(seed, true);
		model.stats->op = RS_WRITE;
		model.plan = (struct rs_ping_plan){ RS_MS, 150 * RS_MS, 0, RS_MS };
		model.step_ns = 10 * RS_US;
		model.loss = seed % 3 ? 0 : uniform(&model.random, 0.1, 0.7);
		model.hosts[seed % 2].stall_from_ns = (int64_t)uniform(&model.random, 20e6, 30e6);
		model.hosts[seed % 2].stall_ns = (int64_t)uniform(&model.random, 35e6, 90e6);
		play();
		for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++) {
			const struct rs_ping_stats *from = &model.stats->from[host];
			const struct rs_pingpong *own = &model.hosts[host].pingpong;

			assert_true(from->trips.count > (model.loss ? 0 : 100));
			assert_true(from->trips.min_ns >= 2 * model.direction_ns);
			assert_near(own->heard, model.hosts[!host].pingpong.heard, 7.5);
		}
		if (!model.loss)
			assert_all_laid_to(seed % 2 ? RS_OUTLIER_CAUSE_REMOTE
						    : RS_OUTLIER_CAUSE_LOCAL);
	}
}

static void a_read_is_a_whole_round_trip_and_only_its_own_host_can_delay_it(void **state)
{
	unsigned hits = 0;

	for (uint64_t seed = 0; seed < 24; seed++) {
		enum rs_host stalled = seed % 2;
		json_t *figures;

		set_up(seed, false);
		model.stats->op = RS_READ;
		model.plan = (struct rs_ping_plan){ 4 * RS_MS, 0, 20 + (int64_t)seed, RS_SECOND };
		model.hosts[stalled].stall_from_ns = (int64_t)uniform(&model.random, 103e6, 105e6);
		model.hosts[stalled].stall_ns = 5 * RS_MS;
		play();
		figures = rs_latency_figures(model.stats, 0);
		for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++) {
			const json_t *own = json_object_get(figures, rs_host_name(host));

			assert_int_equal(rs_json_get_count(own, "pings"), 20 + seed);
			/* Each way takes 50 us, and the loop 20 more. */
			assert_near(rs_json_get_figure(own, "typical_us"), 120, 1);
		}
		assert_int_equal(model.stats->from[!stalled].outliers, 0);
		assert_int_equal(blamed(stalled ? RS_OUTLIER_CAUSE_REMOTE : RS_OUTLIER_CAUSE_LOCAL),
				 outliers());
		hits += outliers() > 0;
		json_decref(figures);
	}
	assert_true(hits > 4);
}

static void read_counter(enum rs_host host, const char *source, const char *name, int64_t rise_ns)
{
	for (int64_t time_ns = -RS_MS; time_ns < 110 * RS_MS; time_ns += 5 * RS_MS) {
		struct rs_sample *sample = rs_sample_create(source);

		sample->time_ns = time_ns;
		rs_sample_add(sample, name, time_ns < rise_ns ? 7 : 8, true);
		assert_true(rs_counter_events_add(&model.stats->rises, host, sample));
		rs_sample_destroy(sample);
	}
}

static void a_delay_on_the_wire_is_the_fabrics_only_if_a_counter_rose_then(void **state)
{
	static const struct {
		const char *source, *name;
		int64_t rise_ms;
		enum rs_outlier_cause cause;
	} cases[] = {
		{ RS_SOURCE_DRIVER, "local_ack_timeout_err", 52, RS_OUTLIER_CAUSE_FABRIC },
		{ RS_SOURCE_DRIVER, "rp_cnp_handled", 51, RS_OUTLIER_CAUSE_FABRIC },
		{ RS_SOURCE_ETHTOOL, "rx_prio3_pause", 51, RS_OUTLIER_CAUSE_FABRIC },
		{ RS_SOURCE_ETHTOOL, "rx_prio0_pause", 51, RS_OUTLIER_CAUSE_UNKNOWN },
		{ RS_SOURCE_ETHTOOL, "rx_bytes_phy", 51, RS_OUTLIER_CAUSE_UNKNOWN },
		{ RS_SOURCE_DRIVER, "local_ack_timeout_err", 40, RS_OUTLIER_CAUSE_UNKNOWN },
		{ RS_SOURCE_DRIVER, "local_ack_timeout_err", 80, RS_OUTLIER_CAUSE_UNKNOWN },
	};

	for (size_t i = 0; i < 2 * RS_COUNT_OF(cases); i++) {
		set_up(i, false);
		model.jam_from_ns = 50 * RS_MS;
		model.jam_ns = 3 * RS_MS;
		read_counter(i % 2, cases[i / 2].source, cases[i / 2].name,
			     cases[i / 2].rise_ms * RS_MS);
		play();
		assert_all_laid_to(cases[i / 2].cause);
	}
}

static void a_stall_takes_no_blame_for_a_delay_just_after_it(void **state)
{
	for (uint64_t seed = 0; seed < 16; seed++) {
		set_up(seed, false);
		model.plan.duration_ns = 40 * RS_MS;
		model.hosts[seed % 2].stall_from_ns = (int64_t)uniform(&model.random, 10e6, 20e6);
		model.hosts[seed % 2].stall_ns = 600 * RS_US;
		model.jam_from_ns = model.hosts[seed % 2].stall_from_ns + 850 * RS_US;
		model.jam_ns = 600 * RS_US;
		play();
		assert_true(blamed(seed % 2 ? RS_OUTLIER_CAUSE_REMOTE : RS_OUTLIER_CAUSE_LOCAL) >
			    0);
		assert_true(blamed(RS_OUTLIER_CAUSE_UNKNOWN) > 0);
	}
}

static void a_reader_that_is_held_up_loses_detail_but_no_ping(void **state)
{
	set_up(1, false);
	model.plan = (struct rs_ping_plan){ RS_MS, 0, 2000, RS_SECOND };
	model.away_from_ns = 150 * RS_MS;
	model.away_until_ns = 450 * RS_MS;
	play();
	assert_int_equal(model.stats->from[RS_LOCAL].trips.count, 2000);
	assert_int_equal(model.stats->from[RS_REMOTE].trips.count, 2000);
	/* A slice a millisecond, but for those 300. */
	assert_near((double)model.hosts[RS_LOCAL].slices,
		    (double)model.stats->from[RS_LOCAL].end_ns / 1e6 - 300, 10);
}

static void of_too_many_outliers_the_worst_are_kept_and_all_are_counted(void **state)
{
	static struct rs_slice slice;
	const struct rs_ping_stats *from;
	struct rs_slice_ring slice_ring;

	set_up(1, false);
	from = &model.stats->from[RS_LOCAL];
	assert_true(rs_slice_ring_init(&slice_ring, RS_SECOND));
	slice_ring.open->warm_up = false;
	/* Each of 1 to 1000 ms once, in a scrambled order, among nine times as many quick ones. */
	for (int64_t i = 1; i <= 10000; i++) {
		int64_t length_ns = i % 10 ? 2000 : (i / 10 * 377 % 1000 + 1) * RS_MS;

		rs_slice_ring_add_ping(&slice_ring,
				       &(struct rs_span){ i * RS_SECOND, .length_ns = length_ns });
		if (i % 1000)
			continue;
		assert_true(rs_slice_ring_cut(&slice_ring, i * RS_SECOND, false));
		assert_true(rs_slice_ring_take(&slice_ring, &slice));
		deliver(RS_LOCAL, &slice);
	}
	rs_latency_stats_attribute(model.stats, true);
	assert_int_equal(from->outliers, 1000);
	assert_int_equal(blamed(RS_OUTLIER_CAUSE_UNKNOWN), 10 * RS_SLOW_PINGS);
	assert_int_equal(from->kept_count, RS_OUTLIERS_KEPT);
	for (int64_t i = 0; i < RS_OUTLIERS_KEPT; i++)
		assert_int_equal(from->kept[i].ping.length_ns, (1000 - i) * RS_MS);
	rs_slice_ring_release(&slice_ring);
}

static void a_stall_is_still_laid_to_a_host_that_has_many_short_gaps(void **state)
{
	static struct rs_slice near, remote;

	set_up(1, false);
	for (int64_t row = 0; row < 200; row++) {
		const struct rs_span stall = { row * RS_MS, 200 * RS_MS, .number = 1 };

		near = (struct rs_slice){ .start_ns = row * RS_MS, .end_ns = (row + 1) * RS_MS };
		remote = near;
		rs_histogram_add(&near.trips, 2 * RS_US);
		while (remote.holds.count < RS_HOLDS)
			remote.holds.items[remote.holds.count++] =
				(struct rs_span){ remote.end_ns, 3 * RS_US, .number = 2 };
		if (row == 10) {
			rs_histogram_add(&near.trips, stall.length_ns);
			near.slow.items[near.slow.count++] = remote.holds.items[0] = stall;
		}
		assert_true(rs_latency_stats_add(model.stats, RS_LOCAL, &near));
		assert_true(rs_latency_stats_add(model.stats, RS_REMOTE, &remote));
	}
	assert_true(model.stats->from[RS_REMOTE].holds.count < 100 * (size_t)RS_HOLDS);
	rs_latency_stats_attribute(model.stats, true);
	assert_all_laid_to(RS_OUTLIER_CAUSE_REMOTE);
}

static void a_slow_ping_is_an_outlier_though_it_is_alone_in_its_phase(void **state)
{
	set_up(1, false);
	model.jam_ns = 20 * RS_MS;
	play();
	assert_int_equal(model.stats->from[RS_LOCAL].warm_up.count, 1);
	assert_all_laid_to(RS_OUTLIER_CAUSE_START_UP);

	set_up(1, false);
	model.plan = (struct rs_ping_plan){ 10 * RS_MS, 0, 1, RS_SECOND };
	model.jam_from_ns = 100 * RS_MS + 100 * RS_US;
	model.jam_ns = 20 * RS_MS;
	play();
	assert_all_laid_to(RS_OUTLIER_CAUSE_UNKNOWN);
}

static json_t *report_on_model(const char *name)
{
	const struct rs_path path = rs_path("%s/%s", scratch_folder(), name);
	struct rs_latency_folder folder = {
		.path = path.text,
		.manifest = json_pack("{s{s{ss s{ss}} s{ss s{ss}}}}", "hosts", "local", "hostname",
				      "a", "tuning", "cpu_governor", "performance", "remote",
				      "hostname", "b", "tuning", "cpu_governor", "powersave")
	};
	struct rs_error err;

	assert_int_equal(rs_latency_folder_open(&folder, &err), 0);
	assert_int_equal(rs_latency_folder_flush(&folder, model.stats, &err), 0);
	rs_latency_folder_close(&folder);
	json_decref(folder.manifest);
	return rs_latency_report(path.text, &err);
}

static const char *finding(const json_t *report, size_t index)
{
	return json_string_value(json_array_get(json_object_get(report, "findings"), index));
}

/* As in the public report of ib_send_lat: 0.8 us as a rule, and 45 once, in one direction. */
static void set_up_fast_link(void)
{
	set_up(1, true);
	model.plan = (struct rs_ping_plan){ 100 * RS_MS, 0, 1000, 500 * RS_MS };
	model.step_ns = 100;
	model.direction_ns = 700;
}

static void a_lopsided_maximum_is_told_with_its_cause_and_the_hosts_differences(void **state)
{
	json_t *report,
		*differences = json_pack("{s[ss]}", "cpu_governor", "performance", "powersave");

	set_up_fast_link();
	model.hosts[RS_REMOTE].stall_from_ns = 2500 * RS_US;
	model.hosts[RS_REMOTE].stall_ns = 89 * RS_US;
	play();
	report = report_on_model("lopsided");
	assert_contains(finding(report, 0),
			"The longest half round trip is 45 us, from this host, 4");
	assert_contains(finding(report, 0), " times the other direction's; "
					    "it is attributed to the remote host's scheduling.");
	assert_true(json_equal(json_object_get(report, "differences"), differences));
	json_decref(differences);
	json_decref(report);
}

static void a_slow_first_ping_is_start_up_and_stays_out_of_the_maximum(void **state)
{
	json_t *report;

	set_up_fast_link();
	model.jam_ns = 90 * RS_US;
	play();
	assert_all_laid_to(RS_OUTLIER_CAUSE_START_UP);
	report = report_on_model("first");
	assert_contains(finding(report, 0), "The longest half round trip is 0.9 us");
	assert_contains(finding(report, 1), "45.9 us, from this host, attributed to start-up.");
	json_decref(report);
}

static void a_plan_or_slice_out_of_range_is_refused(void **state)
{
	static const char *const plans[] = {
		"{\"interval_ns\": 999999}", "{\"interval_ns\": 10000000001}",
		"{\"duration_ns\": -1}",     "{\"duration_ns\": 0}",
		"{\"pings\": \"many\"}",     "{\"timeout_ns\": 0}",
	};
	static const char *const slices[] = {
		"{\"number\": 1}",
		"{\"start_ns\": 1}",
		"{\"lost\": -1}",
		"{\"slow\": [[1, 2, 3, 4, false]]}",
		"{\"holds\": [[9223372036854775807, 2, 0, 4, false]]}",
		"{\"trips\": {\"bins\": [[4352, 1]]}}",
		"{\"trips\": {\"bins\": [[-1, 1]]}}",
		"{\"trips\": {\"bins\": [[0, 4294967295], [0, 1]]}}",
	};
	static struct rs_slice empty, slice;
	struct rs_ping_plan plan = { RS_MS, RS_SECOND, 0, RS_SECOND }, read;
	struct rs_error err;

	for (size_t i = 0; i < RS_COUNT_OF(plans); i++) {
		json_t *message = rs_ping_plan_to_json(&plan);

		assert_int_equal(rs_ping_plan_from_json(message, &read, &err), 0);
		assert_int_equal(json_object_update_new(message, json_loads(plans[i], 0, NULL)), 0);
		assert_true(rs_ping_plan_from_json(message, &read, &err) < 0);
		json_decref(message);
	}
	for (size_t i = 0; i < RS_COUNT_OF(slices); i++) {
		json_t *message = rs_slice_to_json(&empty, 0),
		       *change = json_loads(slices[i], 0, NULL);

		assert_int_equal(rs_slice_from_json(message, 0, &slice, &err), 0);
		assert_int_equal(json_object_update_recursive(message, change), 0);
		assert_true(rs_slice_from_json(message, 0, &slice, &err) < 0);
		json_decref(change);
		json_decref(message);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_quiet_link_gives_its_round_trip_from_both_ends_and_no_outlier),
		cmocka_unit_test(a_stall_is_laid_to_its_host_wherever_it_falls),
		cmocka_unit_test(
			pings_that_time_out_in_a_stall_are_laid_to_it_and_their_answers_set_aside),
		cmocka_unit_test(under_loss_or_duplicates_every_ping_is_counted_once),
		cmocka_unit_test(writes_keep_their_numbers_through_any_run_of_losses),
		cmocka_unit_test(a_read_is_a_whole_round_trip_and_only_its_own_host_can_delay_it),
		cmocka_unit_test(a_delay_on_the_wire_is_the_fabrics_only_if_a_counter_rose_then),
		cmocka_unit_test(a_stall_takes_no_blame_for_a_delay_just_after_it),
		cmocka_unit_test(a_reader_that_is_held_up_loses_detail_but_no_ping),
		cmocka_unit_test(of_too_many_outliers_the_worst_are_kept_and_all_are_counted),
		cmocka_unit_test(a_stall_is_still_laid_to_a_host_that_has_many_short_gaps),
		cmocka_unit_test(a_slow_ping_is_an_outlier_though_it_is_alone_in_its_phase),
		cmocka_unit_test(
			a_lopsided_maximum_is_told_with_its_cause_and_the_hosts_differences),
		cmocka_unit_test(a_slow_first_ping_is_start_up_and_stays_out_of_the_maximum),
		cmocka_unit_test(a_plan_or_slice_out_of_range_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
