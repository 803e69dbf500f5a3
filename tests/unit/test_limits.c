/* Setting and undoing rate limits through OFED's file in a tree. The testbed covers dcbnl. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "qos/lease.h"
#include "src/qos/lock.h"

#define GBPS INT64_C(1000000)
#define PATIENT_MS 600000
#define MAXRATE "class/net/test0/qos/maxrate"

static const struct rs_limits standing = { { 0, 10 * GBPS } };
static struct rs_source_port port;
static struct rs_error err;
static char said[4096];

static enum { STORES, WRAPS, REFUSES, IGNORES, ADDS_ONE } driver;
/* The process dies at this step, counted down before and after each write and each rename. */
static int steps_left;
static bool watchdog_dies_too;

static void collect(void *context, const char *text)
{
	(void)context;
	rs_append(said, sizeof(said), "%s\n", text);
}

static const struct rs_notifier notifier = { collect, NULL };

static pid_t only_child(void)
{
	char line[64];

	rs_read_line(rs_path("/proc/self/task/%d/children", getpid()).text, line, sizeof(line));
	return (pid_t)strtol(line, NULL, 10);
}

static void die(void)
{
	pid_t watchdog = only_child();

	if (watchdog_dies_too && watchdog && kill(watchdog, SIGKILL) == 0)
		waitpid(watchdog, NULL, 0);
	kill(0, SIGKILL);
}

static void step(void)
{
	char name[16];

	prctl(PR_GET_NAME, name);
	if (steps_left && strcmp(name, "limit-guardian") != 0 && --steps_left == 0)
		die();
}

int rename(const char *from, const char *to) /* NOLINT(readability-inconsistent-*) */
{
	int ret;

	step();
	ret = renameat(AT_FDCWD, from, AT_FDCWD, to);
	step();
	return ret;
}

/* A word after the numbers says that a class is held to 0, which reads as no limit. */
static void store(const struct rs_limits *limits, bool choked)
{
	FILE *file = fopen(rs_path("%s/" MAXRATE, scratch_folder()).text, "r+e");

	assert_non_null(file);
	for (int i = 0; i < RS_CLASSES; i++)
		fprintf(file, "%" PRId64 " ", limits->kbps[i]);
	fprintf(file, "%-200s\n", choked ? "choked" : "");
	fclose(file);
}

static struct rs_limits parse(const char *text)
{
	struct rs_limits limits;

	for (int i = 0; i < RS_CLASSES; i++)
		limits.kbps[i] = strtoll(text, (char **)&text, 10);
	return limits;
}

/* The driver behind the file. */
ssize_t write(int fd, const void *line, size_t size) /* NOLINT(readability-inconsistent-*) */
{
	struct rs_limits limits;
	struct stat status;
	bool choked = false;

	if (fd <= STDERR_FILENO || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
		return syscall(SYS_write, fd, line, size);
	limits = parse(line);
	step();
	for (int i = 0; i < RS_CLASSES; i++) {
		int64_t asked = limits.kbps[i];

		if (driver == REFUSES && asked > 255 * GBPS) {
			errno = EINVAL;
			return -1;
		}
		if (driver == WRAPS)
			limits.kbps[i] = asked / GBPS % 256 * GBPS;
		limits.kbps[i] += driver == ADDS_ONE && asked;
		choked |= asked && !limits.kbps[i];
	}
	if (driver != IGNORES)
		store(&limits, choked);
	step();
	return (ssize_t)size;
}

int ftruncate(int fd, off_t size) /* NOLINT(readability-inconsistent-*) */
{
	(void)fd, (void)size;
	return 0;
}

static struct rs_limits with(struct rs_limits limits, int class, int64_t kbps)
{
	limits.kbps[class] = kbps;
	return limits;
}

static void assert_port_holds(struct rs_limits expected)
{
	struct rs_limits held;
	char line[256];

	rs_read_line(rs_path("%s/" MAXRATE, scratch_folder()).text, line, sizeof(line));
	held = parse(line);
	assert_memory_equal(&held, &expected, sizeof(held));
	assert_null(strstr(line, "choked"));
}

static int set_up(void **state)
{
	(void)state;
	port = (struct rs_source_port){ scratch_folder(), "", 0, "test0" };
	driver = STORES;
	said[0] = '\0';
	scratch_file(MAXRATE, "");
	store(&standing, false);
	return 0;
}

static struct rs_lease *take(void)
{
	struct rs_lease *lease = rs_lease_take(&port, PATIENT_MS, &notifier, &err);

	assert_non_null(lease);
	return lease;
}

static int set(struct rs_lease *lease, struct rs_limits wanted)
{
	return rs_lease_set(lease, &rs_rate_limits, &(union rs_host_value){ .limits = wanted },
			    &err);
}

static struct rs_path journal_path(void)
{
	struct stat space;

	assert_int_equal(stat("/proc/self/ns/net", &space), 0);
	return rs_path("%s/rocescope/limits-%ju-test0.json", scratch_folder(),
		       (uintmax_t)space.st_ino);
}

/* Runs in a process group of its own, and returns once its guardian is gone too. True if killed. */
static bool experiment(const struct rs_limits *arms, size_t count, int steps, bool both)
{
	pid_t child = fork();
	int status;

	if (child == 0) {
		struct rs_lease *lease = rs_lease_take(&port, PATIENT_MS, &notifier, &err);

		if (setpgid(0, 0) != 0)
			_exit(1);
		steps_left = steps;
		watchdog_dies_too = both;
		for (size_t i = 0; lease && i < count; i++)
			set(lease, arms[i]);
		if (!steps)
			die();
		_exit(!lease || rs_lease_release(lease, &err));
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	while (wait(NULL) > 0)
		continue;
	assert_true(WIFSIGNALED(status) || WEXITSTATUS(status) == 0);
	return WIFSIGNALED(status);
}

static void leave_behind(struct rs_limits limits)
{
	assert_true(experiment(&limits, 1, 0, true));
	assert_port_holds(limits);
}

static void a_limit_is_set_and_put_back(void **state)
{
	struct rs_limits wanted = with(standing, 5, 399 * GBPS), original;
	struct rs_lease *lease = take();

	(void)state;
	assert_int_equal(rs_limits_check(&port, &err), 0);
	assert_int_equal(only_child(), 0);
	assert_int_equal(set(lease, wanted), 0);
	assert_port_holds(wanted);
	original = rs_lease_original_limits(lease);
	assert_memory_equal(&original, &standing, sizeof(original));
	assert_int_equal(rs_lease_verify(lease, &err), 0);
	assert_int_equal(rs_lease_release(lease, &err), 0);
	assert_port_holds(standing);
	assert_false(rs_exists(journal_path().text));
	assert_int_equal(only_child(), 0);
	assert_string_equal(said, "");
}

static void a_limit_that_the_driver_changes_is_undone_at_once(void **state)
{
	static const struct {
		int driver;
		int64_t kbps;
		const char *cause;
	} cases[] = {
		{ WRAPS, 399 * GBPS, "class 5: asked 399 Gb/s, applied 143 Gb/s" },
		{ WRAPS, 256 * GBPS, "class 5: asked 256 Gb/s, applied none" },
		{ WRAPS, 180500000, "asked 180.5 Gb/s, applied 180 Gb/s" },
		{ REFUSES, 399 * GBPS, "refused the limit: Invalid argument" },
		{ IGNORES, 50 * GBPS, "asked 50 Gb/s, applied none" },
	};

	(void)state;
	for (size_t i = 0; i < RS_COUNT_OF(cases); i++) {
		struct rs_lease *lease = take();

		driver = cases[i].driver;
		if (driver != IGNORES)
			assert_int_equal(set(lease, with(standing, 2, 30 * GBPS)), 0);
		assert_int_equal(set(lease, with(standing, 5, cases[i].kbps)), -ERANGE);
		assert_contains(err.cause, cases[i].cause);
		assert_port_holds(standing);
		assert_int_equal(rs_lease_verify(lease, &err), 0);
		assert_int_equal(rs_lease_release(lease, &err), 0);
	}
}

static void a_kill_at_any_step_ends_restored(void **state)
{
	const struct rs_limits arms[] = {
		with(standing, 5, 100 * GBPS), with(standing, 1, 0),
		with(standing, 5, 399 * GBPS), with(standing, 5, 256 * GBPS),
		with(standing, 3, GBPS),       standing,
		with(standing, 1, 20 * GBPS),
	};

	(void)state;
	for (driver = WRAPS; driver <= REFUSES; driver++) {
		for (int both = 0; both < 2; both++) {
			int steps = 1;

			for (; experiment(arms, RS_COUNT_OF(arms), steps, both); steps++) {
				if (both)
					assert_true(rs_restore_port(&port, &notifier, &err) >= 0);
				assert_port_holds(standing);
				assert_false(rs_exists(journal_path().text));
			}
			assert_true(steps > 30);
			assert_port_holds(standing);
		}
	}
	assert_null(strstr(said, "someone else"));
}

static void the_next_experiment_undoes_a_dead_ones_limit(void **state)
{
	struct rs_limits original;
	struct rs_lease *lease;

	(void)state;
	leave_behind(with(standing, 5, 399 * GBPS));
	lease = take();
	original = rs_lease_original_limits(lease);
	assert_memory_equal(&original, &standing, sizeof(original));
	assert_port_holds(standing);
	assert_contains(said, "had changed on test0: class 5 from 399 Gb/s to none");
	assert_int_equal(rs_lease_release(lease, &err), 0);
	assert_int_equal(rs_restore_port(&port, &notifier, &err), 0);
}

static void only_what_nobody_else_changed_is_put_back(void **state)
{
	struct rs_random random = { 5 };

	(void)state;
	for (int trial = 0; trial < 48; trial++) {
		struct rs_limits original, ours, theirs, expected;
		struct rs_lease *lease = NULL;
		bool meddled = false;

		for (int i = 0; i < RS_CLASSES; i++) {
			bool we_do = rs_random_bits(&random) % 2,
			     they_do = rs_random_bits(&random) % 5 == 0;

			original.kbps[i] = (int64_t)(rs_random_bits(&random) % 3) * GBPS;
			ours.kbps[i] = we_do || !i ? 50 * GBPS : original.kbps[i];
			theirs.kbps[i] = they_do ? 70 * GBPS : ours.kbps[i];
			expected.kbps[i] = they_do ? 70 * GBPS : original.kbps[i];
			meddled |= they_do;
		}
		store(&original, false);
		said[0] = '\0';
		if (trial % 2)
			leave_behind(ours);
		else
			assert_int_equal(set(lease = take(), ours), 0);
		store(&theirs, false);
		if (trial % 4 == 0 && meddled) {
			assert_int_equal(rs_lease_verify(lease, &err), -EBUSY);
			assert_int_equal(set(lease, original), -EBUSY);
			assert_contains(err.cause, "to 70 Gb/s");
			assert_port_holds(theirs);
		}
		assert_int_equal(rs_lease_release(lease, &err), 0);
		assert_int_equal(rs_restore_port(&port, &notifier, &err), trial % 2);
		assert_port_holds(expected);
		/* It is said once: by the error, or else by a notice. */
		assert_int_equal(strstr(said, "someone else changed") != NULL,
				 meddled && trial % 4);
	}
}

static void a_restore_is_read_back_and_can_be_tried_again(void **state)
{
	struct rs_lease *lease = take();

	(void)state;
	assert_int_equal(set(lease, with(standing, 1, 20 * GBPS)), 0);
	driver = ADDS_ONE;
	assert_int_equal(rs_lease_release(lease, &err), -EIO);
	assert_contains(err.cause, "class 1 from 10.000001 Gb/s to 10 Gb/s");
	driver = STORES;
	assert_int_equal(rs_restore_port(&port, &notifier, &err), 1);
	assert_port_holds(standing);
}

static void a_port_has_one_experiment_and_another_tree_its_own(void **state)
{
	struct rs_path other = rs_path("%s/class", scratch_folder());
	struct rs_lease *lease = take(), *second;

	(void)state;
	scratch_file("class/net/test0.30/lower_test0", "");
	port.netdev = "test0.30";
	assert_null(rs_lease_take(&port, PATIENT_MS, &notifier, &err));
	assert_int_equal(err.code, EBUSY);
	assert_contains(err.cause, rs_path("on test0 (process %d,", getpid()).text);
	port = (struct rs_source_port){ other.text, "", 0, "test0" };
	second = take();
	assert_int_equal(rs_lease_verify(second, &err), 0);
	assert_int_equal(set(second, standing), -EOPNOTSUPP);
	assert_int_equal(rs_lease_release(second, &err), 0);
	assert_int_equal(rs_lease_release(lease, &err), 0);
}

static void another_users_lock_keeps_no_limit_on(void **state)
{
	const struct rs_limits left = with(standing, 5, GBPS);
	const struct rs_nic nic = rs_nic_of(&port);
	int lock;

	(void)state;
	if (geteuid() != 0)
		skip();
	leave_behind(left);
	lock = rs_lock_nic(&nic, &(uid_t){ 0 }, &err);
	assert_int_equal(rs_restore_port(&port, &notifier, &err), -EBUSY);
	assert_port_holds(left);
	assert_int_equal(chown(journal_path().text, 65534, 65534), 0);
	assert_int_equal(rs_restore_port(&port, &notifier, &err), -EBUSY);
	assert_port_holds(standing);
	close(lock);
}

static void the_watchdog_keeps_none_of_our_pipes_and_is_replaced(void **state)
{
	struct rs_lease *lease = take();
	pid_t first;
	int ends[2];
	char byte;

	(void)state;
	assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
	assert_int_equal(set(lease, with(standing, 5, GBPS)), 0);
	close(ends[1]);
	assert_int_equal(read(ends[0], &byte, 1), 0);
	close(ends[0]);
	first = only_child();
	assert_true(first > 0);
	assert_int_equal(getsid(first), first);
	kill(first, SIGKILL);
	assert_int_equal(waitid(P_PID, (id_t)first, &(siginfo_t){ 0 }, WEXITED | WNOWAIT), 0);
	assert_int_equal(set(lease, with(standing, 5, 2 * GBPS)), 0);
	assert_true(only_child() > 0 && only_child() != first);
	assert_int_equal(rs_lease_release(lease, &err), 0);
}

static void a_killed_watchdog_ends_the_limit_at_the_next_renewal(void **state)
{
	struct rs_lease *lease = take();
	char line[256];
	pid_t watchdog;

	(void)state;
	assert_int_equal(set(lease, with(standing, 5, GBPS)), 0);
	assert_int_equal(rs_lease_renew(lease, &err), 0);
	watchdog = only_child();
	rs_read_line(rs_path("/proc/%d/cmdline", watchdog).text, line, sizeof(line));
	assert_string_equal(line, "limit-guardian");
	kill(watchdog, SIGKILL);
	assert_int_equal(waitid(P_PID, (id_t)watchdog, &(siginfo_t){ 0 }, WEXITED | WNOWAIT), 0);
	assert_int_equal(rs_lease_renew(lease, &err), -ECANCELED);
	assert_port_holds(standing);
	assert_false(rs_exists(journal_path().text));
	assert_int_equal(rs_lease_release(lease, &err), 0);
}

/* The test's own wait stands for SIGSTOP, or a disk that does not answer. */
static void a_limit_lasts_while_it_is_renewed_and_no_longer(void **state)
{
	struct rs_lease *lease = rs_lease_take(&port, 1000, &notifier, &err);

	(void)state;
	assert_int_equal(set(lease, with(standing, 5, GBPS)), 0);
	for (int i = 0; i < 60; i++) {
		assert_int_equal(rs_lease_renew(lease, &err), 0);
		usleep(20000);
	}
	assert_port_holds(with(standing, 5, GBPS));
	assert_int_equal(waitid(P_PID, (id_t)only_child(), &(siginfo_t){ 0 }, WEXITED | WNOWAIT),
			 0);
	assert_port_holds(standing);
	assert_int_equal(rs_lease_renew(lease, &err), -ECANCELED);
	assert_contains(err.cause, "blocked for 1 s");
	assert_int_equal(rs_lease_release(lease, &err), 0);
}

/* A second mkdir would fail. */
static void a_stalled_experiments_undo_is_run_once(void **state)
{
	struct rs_path undone = rs_path("%s/undone", scratch_folder());
	struct rs_path undo = rs_path("mkdir '%s'", undone.text);
	const struct rs_user_change change = { "true", undo.text, INT64_C(60000000000), NULL };
	struct rs_lease *lease = rs_lease_take(&port, 1000, &notifier, &err);

	(void)state;
	assert_int_equal(rs_lease_run(lease, &change, &err), 0);
	assert_false(rs_exists(undone.text));
	while (!rs_exists(undone.text))
		usleep(1000);
	assert_int_equal(rs_lease_renew(lease, &err), -ECANCELED);
	assert_int_equal(rs_lease_release(lease, &err), 0);
	assert_false(rs_exists(journal_path().text));
	assert_int_equal(only_child(), 0);
}

static void with_no_limit_on_there_is_no_watchdog_to_time_out(void **state)
{
	struct rs_lease *lease = take();

	(void)state;
	assert_int_equal(set(lease, with(standing, 5, GBPS)), 0);
	assert_int_equal(rs_lease_restore(lease, &err), 0);
	assert_port_holds(standing);
	assert_int_equal(only_child(), 0);
	driver = WRAPS;
	assert_int_equal(set(lease, with(standing, 5, 399 * GBPS)), -ERANGE);
	assert_int_equal(only_child(), 0);
	assert_int_equal(rs_lease_renew(lease, &err), 0);
	assert_int_equal(rs_lease_release(lease, &err), 0);
}

static void nothing_is_set_unless_the_old_values_are_safe(void **state)
{
	struct rs_path folder = rs_path("%s/rocescope", scratch_folder());
	struct rs_lease *lease = take();

	(void)state;
	mkdir(folder.text, 0755);
	assert_int_equal(chmod(folder.text, 0777), 0);
	assert_int_equal(rs_limits_check(&port, &err), -EPERM);
	assert_int_equal(set(lease, with(standing, 5, GBPS)), -EPERM);
	assert_contains(err.cause, "other users could change");
	assert_port_holds(standing);
	assert_int_equal(rs_lease_release(lease, &err), 0);
	assert_int_equal(chmod(folder.text, 0755), 0);
}

static void a_journal_from_another_boot_is_void_and_a_damaged_one_named(void **state)
{
	struct rs_limits left = with(standing, 5, GBPS);
	struct rs_path path = journal_path();
	json_t *json;

	(void)state;
	leave_behind(left);
	json = json_load_file(path.text, 0, NULL);
	json_object_set_new(json, "boot_id", json_string("an earlier one"));
	assert_int_equal(json_dump_file(json, path.text, 0), 0);
	assert_int_equal(rs_restore_port(&port, &notifier, &err), 0);
	json_array_remove(json_object_get(json, "held_kbps"), 0);
	assert_int_equal(json_dump_file(json, path.text, 0), 0);
	assert_null(rs_lease_take(&port, PATIENT_MS, &notifier, &err));
	assert_contains(err.cause, path.text);
	assert_port_holds(left);
	json_decref(json);
	unlink(path.text);
}

static void each_port_that_cannot_be_set_has_its_reason(void **state)
{
	static const char *const cases[][2] = {
		{ "vf0", "vf0 is a virtual function" },
		{ "bond0", "a bond of 2 netdevs" },
		{ "lo", "lo has no DCB support" },
		{ "short0", "cannot read the rate limits of short0" },
	};

	(void)state;
	scratch_file("class/net/vf0/device/physfn", "");
	scratch_file("class/net/bond0/lower_test0", "");
	scratch_file("class/net/bond0/lower_test1", "");
	scratch_file("class/net/short0/qos/maxrate", "0 0 0\n");
	for (size_t i = 0; i < RS_COUNT_OF(cases); i++) {
		port.netdev = cases[i][0];
		assert_true(rs_limits_check(&port, &err) < 0);
		assert_contains(err.cause, cases[i][1]);
		assert_true(err.remedy[0]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(a_limit_is_set_and_put_back, set_up),
		cmocka_unit_test_setup(a_limit_that_the_driver_changes_is_undone_at_once, set_up),
		cmocka_unit_test_setup(a_kill_at_any_step_ends_restored, set_up),
		cmocka_unit_test_setup(the_next_experiment_undoes_a_dead_ones_limit, set_up),
		cmocka_unit_test_setup(only_what_nobody_else_changed_is_put_back, set_up),
		cmocka_unit_test_setup(a_restore_is_read_back_and_can_be_tried_again, set_up),
		cmocka_unit_test_setup(a_port_has_one_experiment_and_another_tree_its_own, set_up),
		cmocka_unit_test_setup(another_users_lock_keeps_no_limit_on, set_up),
		cmocka_unit_test_setup(the_watchdog_keeps_none_of_our_pipes_and_is_replaced,
				       set_up),
		cmocka_unit_test_setup(a_killed_watchdog_ends_the_limit_at_the_next_renewal,
				       set_up),
		cmocka_unit_test_setup(a_limit_lasts_while_it_is_renewed_and_no_longer, set_up),
		cmocka_unit_test_setup(a_stalled_experiments_undo_is_run_once, set_up),
		cmocka_unit_test_setup(with_no_limit_on_there_is_no_watchdog_to_time_out, set_up),
		cmocka_unit_test_setup(nothing_is_set_unless_the_old_values_are_safe, set_up),
		cmocka_unit_test_setup(a_journal_from_another_boot_is_void_and_a_damaged_one_named,
				       set_up),
		cmocka_unit_test_setup(each_port_that_cannot_be_set_has_its_reason, set_up),
	};

	/* Orphaned guardians come to us, so that a test can wait for them. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
