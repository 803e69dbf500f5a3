/*
 * The order of the steps is what makes a kill safe: lock, watchdog, journal, and only then a write.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "lock.h"
#include "undo.h"
#include "watchdog.h"

/* What the watchdog may need beyond the undo's own time: to end a command, and to report. */
#define WATCHDOG_EXTRA_NS (15 * RS_SECOND)

struct known_setting {
	struct rs_host_setting setting;
	union rs_host_value original;
};

struct rs_lease {
	struct rs_nic nic;
	const struct rs_notifier *notifier;
	int lock;
	/* The rate limits, if they can be read, and each setting since its first write. */
	struct known_setting known[RS_MAX_LEASED_SETTINGS];
	size_t known_count;
	struct rs_limits original_limits;
	struct rs_journal journal; /* On disk too, while it has something to undo. */
	struct rs_watchdog watchdog;
	bool undo_failed; /* A command's, in all its tries, as an error has said. */
	struct rs_setting_changes reported; /* What an error has said that others changed. */
};

static bool same(const union rs_host_value *a, const union rs_host_value *b)
{
	return memcmp(a->numbers, b->numbers, sizeof(a->numbers)) == 0;
}

static bool same_setting(const struct rs_host_setting *a, const struct rs_host_setting *b)
{
	return a->kind == b->kind && strcmp(a->file, b->file) == 0;
}

static bool has_change(const struct rs_lease *lease)
{
	return lease->journal.undo[0] || !same(&lease->journal.held, &lease->journal.original);
}

int rs_lease_check(const struct rs_source_port *port, struct rs_error *err)
{
	const struct rs_nic nic = rs_nic_of(port);

	return rs_journal_check(&nic, err);
}

/* Returns the lock. */
static int lock_and_recover(const struct rs_nic *nic, const struct rs_notifier *notifier,
			    struct rs_undone *undone, struct rs_error *err)
{
	uid_t holder = (uid_t)-1;
	int lock = rs_lock_nic(nic, &holder, err), ret;

	/* If another user than the journal's writer has the lock, the writer is dead. */
	if (lock < 0 && !(lock == -EBUSY && rs_journal_is_of_another(nic, holder)))
		return lock;
	ret = rs_undo_leftovers(nic, undone, err);
	rs_report_undone(nic, undone, "dead", notifier);
	if (ret >= 0)
		return lock;
	if (lock >= 0)
		close(lock);
	return ret;
}

int rs_restore_port(const struct rs_source_port *port, const struct rs_notifier *notifier,
		    struct rs_error *err)
{
	struct rs_nic nic = rs_nic_of(port);
	struct rs_undone undone = { 0 };
	int lock = lock_and_recover(&nic, notifier, &undone, err);

	if (lock < 0)
		return lock;
	close(lock);
	return undone.restored.text[0] || undone.by_others.text[0];
}

struct rs_lease *rs_lease_take(const struct rs_source_port *port, int timeout_ms,
			       const struct rs_notifier *notifier, struct rs_error *err)
{
	struct rs_lease *lease = calloc(1, sizeof(*lease));
	struct rs_undone undone = { 0 };
	struct rs_error unreadable;

	if (!lease) {
		rs_out_of_memory(err);
		return NULL;
	}
	lease->nic = rs_nic_of(port);
	lease->notifier = notifier;
	lease->watchdog.timeout_ms = timeout_ms;
	lease->lock = lock_and_recover(&lease->nic, notifier, &undone, err);
	if (lease->lock < 0) {
		free(lease);
		return NULL;
	}
	lease->known[0].setting = lease->journal.setting = rs_rate_limits;
	if (!rs_host_setting_read(&lease->nic, &rs_rate_limits, &lease->known[0].original,
				  &unreadable))
		lease->known_count = 1;
	lease->original_limits = lease->known[0].original.limits;
	return lease;
}

struct rs_limits rs_lease_original_limits(const struct rs_lease *lease)
{
	return lease->original_limits;
}

static int changed_by_others(struct rs_lease *lease, const char *noun,
			     const struct rs_setting_changes *changes, struct rs_error *err)
{
	lease->reported = *changes;
	return rs_fail(err, EBUSY, "find what else manages this port's QoS, then run again",
		       "someone else changed a %s of %s, which is left alone: %s", noun,
		       lease->nic.name, changes->text);
}

static int ensure_watchdog(struct rs_lease *lease, struct rs_error *err)
{
	return rs_watchdog_ensure(&lease->watchdog, &lease->nic, lease->lock, lease->notifier, err);
}

/* With no change on, we may wait for as long as we like, so the watchdog stops too. */
static int restore(struct rs_lease *lease, struct rs_undone *undone, struct rs_error *err)
{
	struct rs_journal *journal = &lease->journal;
	struct rs_error ignored;

	/* Unlike a write, an undo command may fail if it is run a second time. */
	if (journal->undo[0] && !rs_watchdog_renew(&lease->watchdog, 0)) {
		if (rs_watchdog_has_undone(&lease->watchdog, RS_UNDO_TRIES * journal->timeout_ns +
								     WATCHDOG_EXTRA_NS)) {
			journal->undo[0] = '\0';
			return 0;
		}
		ensure_watchdog(lease, &ignored);
	}
	if (rs_undo(&lease->nic, journal, &lease->watchdog, undone, err)) {
		lease->undo_failed = journal->undo[0] != '\0';
		return -err->code;
	}
	rs_watchdog_stop(&lease->watchdog);
	return 0;
}

int rs_lease_restore(struct rs_lease *lease, struct rs_error *err)
{
	struct rs_undone undone;

	if (has_change(lease))
		return restore(lease, &undone, err);
	rs_watchdog_stop(&lease->watchdog);
	return 0;
}

int rs_lease_extend(struct rs_lease *lease, uint8_t extra_s, struct rs_error *err)
{
	if (!lease->watchdog.pid || rs_watchdog_renew(&lease->watchdog, extra_s))
		return 0;
	if (rs_lease_restore(lease, err))
		return -err->code;
	return rs_fail(err, ECANCELED, "run it again, with --out on a local disk",
		       "the change to %s is undone, because its watchdog was killed, or "
		       "rocescope was blocked for %g s",
		       lease->nic.name, lease->watchdog.timeout_ms / 1e3);
}

int rs_lease_renew(struct rs_lease *lease, struct rs_error *err)
{
	return rs_lease_extend(lease, 0, err);
}

int rs_lease_verify(struct rs_lease *lease, struct rs_error *err)
{
	const struct rs_journal *journal = &lease->journal;

	/* A user's command may change any of them. */
	for (size_t i = 0; !journal->undo[0] && i < lease->known_count; i++) {
		const struct known_setting *known = &lease->known[i];
		bool is_set = has_change(lease) && same_setting(&known->setting, &journal->setting);
		struct rs_setting_changes changes;
		union rs_host_value now;

		if (rs_host_setting_read(&lease->nic, &known->setting, &now, err))
			return -err->code;
		changes = rs_setting_changes(&known->setting,
					     is_set ? &journal->held : &known->original, &now);
		if (changes.text[0])
			return changed_by_others(lease, known->setting.kind->noun, &changes, err);
	}
	return 0;
}

/* Gives the journal that @setting starts from, with any change of another kind undone. */
static int turn_to(struct rs_lease *lease, const struct rs_host_setting *setting,
		   struct rs_journal *journal, struct rs_error *err)
{
	struct known_setting *known = lease->known;

	*journal = lease->journal;
	if (has_change(lease) && !journal->undo[0] && same_setting(setting, &journal->setting))
		return 0;
	if (has_change(lease) && rs_lease_restore(lease, err))
		return -err->code;
	while (known < lease->known + lease->known_count && !same_setting(setting, &known->setting))
		known++;
	if (known == lease->known + RS_MAX_LEASED_SETTINGS)
		return rs_refuse(err, "split them over several runs",
				 "too many settings are varied");
	if (known == lease->known + lease->known_count) {
		if (rs_host_setting_read(&lease->nic, setting, &known->original, err))
			return rs_fail(err, EOPNOTSUPP, "see what `rocescope qos` says of the port",
				       "the %ss of %s could not be read, so they are not set",
				       setting->kind->noun, lease->nic.name);
		known->setting = *setting;
		lease->known_count++;
	}
	*journal = (struct rs_journal){ *setting, known->original, .held = known->original };
	return 0;
}

/* From here on, whatever the numbers that change come to hold is ours to undo. */
static int prepare(struct rs_lease *lease, struct rs_journal *journal,
		   const union rs_host_value *wanted, struct rs_error *err)
{
	for (size_t i = 0; i < RS_CLASSES; i++)
		if (wanted->numbers[i] != journal->held.numbers[i])
			journal->held.numbers[i] = RS_UNKNOWN;
	if (ensure_watchdog(lease, err) || rs_lease_verify(lease, err) ||
	    rs_journal_save(&lease->nic, journal, err))
		return -err->code;
	lease->journal = *journal;
	return 0;
}

static int explain_mismatch(const struct rs_lease *lease, int write_error,
			    const union rs_host_value *wanted, const union rs_host_value *applied,
			    struct rs_error *err)
{
	const struct rs_host_setting *setting = &lease->journal.setting;
	const struct rs_setting_kind *kind = setting->kind;
	/* "limit", "parameter" */
	const char *noun = strrchr(kind->noun, ' ') + 1, *remedy = NULL;
	char mismatches[768] = "";

	for (size_t i = 0; i < kind->count; i++) {
		if (wanted->numbers[i] == applied->numbers[i])
			continue;
		rs_append(mismatches, sizeof(mismatches), "%s%s: asked %s, applied %s",
			  mismatches[0] ? "; " : "", rs_setting_label(setting, i).text,
			  kind->format(setting, wanted->numbers[i]).text,
			  kind->format(setting, applied->numbers[i]).text);
		if (!remedy)
			remedy = kind->remedy(wanted->numbers[i], applied->numbers[i],
					      write_error != 0);
	}
	if (write_error)
		return rs_fail(err, ERANGE,
			       write_error == -EPERM ? RS_AS_ROOT " on the host" : remedy,
			       "%s refused the %s: %s (%s)", lease->nic.name, noun,
			       strerror(-write_error), mismatches);
	return rs_fail(err, ERANGE, remedy, "%s did not take the %s as given (%s)", lease->nic.name,
		       noun, mismatches);
}

int rs_lease_set(struct rs_lease *lease, const struct rs_host_setting *setting,
		 const union rs_host_value *wanted, struct rs_error *err)
{
	struct rs_journal *journal = &lease->journal, next;
	union rs_host_value before, applied;
	struct rs_undone undone = { 0 };
	int write_error;

	if (turn_to(lease, setting, &next, err))
		return -err->code;
	before = next.held;
	if (same(wanted, &before))
		return rs_lease_verify(lease, err);
	if (prepare(lease, &next, wanted, err))
		return -err->code;
	write_error = setting->kind->write(&lease->nic, setting, wanted);
	if (rs_host_setting_read(&lease->nic, setting, &applied, err))
		return -err->code;
	if (write_error && same(&applied, &before) && !setting->kind->staged)
		journal->held = before;
	if (!write_error && same(&applied, wanted)) {
		journal->held = *wanted;
		return has_change(lease) ? rs_journal_save(&lease->nic, journal, err)
					 : rs_journal_remove(&lease->nic, err);
	}
	if (restore(lease, &undone, err))
		return -err->code;
	if (undone.by_others.text[0])
		return changed_by_others(lease, undone.noun, &undone.by_others, err);
	return explain_mismatch(lease, write_error, wanted, &applied, err);
}

int rs_lease_run(struct rs_lease *lease, const struct rs_user_change *change, struct rs_error *err)
{
	struct rs_journal journal = { rs_rate_limits, .timeout_ns = change->timeout_ns };
	struct rs_shell shell = { change->command, journal.directory.text, change->timeout_ns,
				  change->stop, .watchdog = &lease->watchdog };

	rs_append(journal.undo, sizeof(journal.undo), "%s", change->undo);
	if (!getcwd(journal.directory.text, sizeof(journal.directory.text)))
		journal.directory = rs_path("/");
	if (rs_lease_restore(lease, err) || rs_lease_verify(lease, err) ||
	    ensure_watchdog(lease, err) || rs_shell_create(&shell, err))
		return -err->code;
	journal.running = shell.process;
	if (rs_journal_save(&lease->nic, &journal, err)) {
		rs_shell_cancel(&shell);
		return -err->code;
	}
	lease->journal = journal;
	return rs_shell_run(&shell, err) ? -err->code : rs_lease_renew(lease, err);
}

int rs_lease_release(struct rs_lease *lease, struct rs_error *err)
{
	struct rs_undone undone = { 0 };
	int ret = 0;

	if (!lease)
		return 0;
	if (has_change(lease) && !lease->undo_failed)
		ret = restore(lease, &undone, err);
	rs_watchdog_stop(&lease->watchdog);
	close(lease->lock);
	/* The restore is expected here, and so not reported. */
	undone.restored.text[0] = '\0';
	if (strcmp(undone.by_others.text, lease->reported.text) == 0)
		undone.by_others.text[0] = '\0';
	rs_report_undone(&lease->nic, &undone, "dead", lease->notifier);
	free(lease);
	return ret;
}
