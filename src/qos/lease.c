/*
 * The order of the steps is what makes a kill safe: lock, watchdog, journal, and only then a write.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "lock.h"
#include "qos/settings.h"
#include "undo.h"
#include "watchdog.h"

struct rs_lease {
	struct rs_nic nic;
	const struct rs_notifier *notifier;
	int lock;
	bool readable;
	struct rs_journal journal; /* On disk too, while it has something to undo. */
	struct rs_watchdog watchdog;
	struct rs_limit_changes reported; /* What an error has said that others changed. */
};

static bool same(const struct rs_limits *a, const struct rs_limits *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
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

int rs_limits_restore(const struct rs_source_port *port, const struct rs_notifier *notifier,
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
	lease->readable = !rs_maxrate_read(&lease->nic, &lease->journal.original, &unreadable);
	lease->journal.held = lease->journal.original;
	return lease;
}

struct rs_limits rs_lease_original(const struct rs_lease *lease)
{
	return lease->journal.original;
}

static int changed_by_others(struct rs_lease *lease, const struct rs_limit_changes *changes,
			     struct rs_error *err)
{
	lease->reported = *changes;
	return rs_fail(err, EBUSY, "find what else manages this port's QoS, then run again",
		       "someone else changed a rate limit of %s, which is left alone: %s",
		       lease->nic.name, changes->text);
}

/* With no limit on, we may wait for as long as we like, so the watchdog stops too. */
static int restore(struct rs_lease *lease, struct rs_undone *undone, struct rs_error *err)
{
	if (rs_undo(&lease->nic, &lease->journal, undone, err))
		return -err->code;
	rs_watchdog_stop(&lease->watchdog);
	return 0;
}

int rs_lease_restore(struct rs_lease *lease, struct rs_error *err)
{
	struct rs_undone undone;

	return lease->watchdog.pid ? restore(lease, &undone, err) : 0;
}

int rs_lease_renew(struct rs_lease *lease, struct rs_error *err)
{
	if (!lease->watchdog.pid || rs_watchdog_renew(&lease->watchdog))
		return 0;
	if (rs_lease_restore(lease, err))
		return -err->code;
	return rs_fail(err, ECANCELED, "run it again, with --out on a local disk",
		       "the limit on %s is off again, because its watchdog was killed, or "
		       "rocescope was blocked for %g s",
		       lease->nic.name, lease->watchdog.timeout_ms / 1e3);
}

int rs_lease_verify(struct rs_lease *lease, struct rs_error *err)
{
	struct rs_limit_changes changes;
	struct rs_limits now;

	if (!lease->readable)
		return 0;
	if (rs_maxrate_read(&lease->nic, &now, err))
		return -err->code;
	changes = rs_limit_changes(&lease->journal.held, &now);
	return changes.text[0] ? changed_by_others(lease, &changes, err) : 0;
}

/* From here on, whatever the classes that change come to hold is ours to undo. */
static int prepare(struct rs_lease *lease, const struct rs_limits *wanted, struct rs_error *err)
{
	struct rs_journal journal = lease->journal;

	if (!lease->readable)
		return rs_fail(err, EOPNOTSUPP, "see what `rocescope qos` says of the port",
			       "the rate limits of %s could not be read, so they are not set",
			       lease->nic.name);
	for (int i = 0; i < RS_CLASSES; i++)
		if (wanted->kbps[i] != journal.held.kbps[i])
			journal.held.kbps[i] = RS_UNKNOWN;
	if (rs_watchdog_ensure(&lease->watchdog, &lease->nic, lease->lock, lease->notifier, err) ||
	    rs_lease_verify(lease, err) || rs_journal_save(&lease->nic, &journal, err))
		return -err->code;
	lease->journal = journal;
	return 0;
}

static int explain_mismatch(const struct rs_nic *nic, int write_error,
			    const struct rs_limits *wanted, const struct rs_limits *applied,
			    struct rs_error *err)
{
	/* mlx5 keeps 8 bits, in units of 100 Mb/s or 1 Gb/s. */
	const int64_t max_in_8_bits_kbps = 255000000;
	const char *remedy = NULL;
	char mismatches[768] = "";

	for (int i = 0; i < RS_CLASSES; i++) {
		if (wanted->kbps[i] == applied->kbps[i])
			continue;
		rs_append(mismatches, sizeof(mismatches), "%sclass %d: asked %s, applied %s",
			  mismatches[0] ? "; " : "", i,
			  rs_format_limit((double)wanted->kbps[i]).text,
			  rs_format_limit((double)applied->kbps[i]).text);
		if (wanted->kbps[i] > max_in_8_bits_kbps)
			remedy = "on mlx5, over 255 Gb/s takes a driver and firmware with 16-bit "
				 "limits";
		else if (!remedy && !write_error && applied->kbps[i])
			remedy = "mlx5 takes steps of 100 Mb/s up to 25.5 Gb/s, and whole Gb/s "
				 "above";
	}
	if (write_error)
		return rs_fail(err, ERANGE,
			       write_error == -EPERM ? RS_AS_ROOT " on the host" : remedy,
			       "%s refused the limit: %s (%s)", nic->name, strerror(-write_error),
			       mismatches);
	return rs_fail(err, ERANGE, remedy, "%s did not take the limit as given (%s)", nic->name,
		       mismatches);
}

int rs_lease_set(struct rs_lease *lease, const struct rs_limits *wanted, struct rs_limits *applied,
		 struct rs_error *err)
{
	struct rs_journal *journal = &lease->journal;
	const struct rs_limits before = journal->held;
	struct rs_undone undone = { 0 };
	int write_error;

	if (prepare(lease, wanted, err))
		return -err->code;
	write_error = rs_maxrate_write(&lease->nic, wanted);
	if (rs_maxrate_read(&lease->nic, applied, err))
		return -err->code;
	if (write_error && same(applied, &before))
		journal->held = before;
	if (!write_error && same(applied, wanted)) {
		journal->held = *wanted;
		return same(wanted, &journal->original)
			       ? rs_journal_remove(&lease->nic, err)
			       : rs_journal_save(&lease->nic, journal, err);
	}
	if (restore(lease, &undone, err))
		return -err->code;
	if (undone.by_others.text[0])
		return changed_by_others(lease, &undone.by_others, err);
	return explain_mismatch(&lease->nic, write_error, wanted, applied, err);
}

int rs_lease_release(struct rs_lease *lease, struct rs_error *err)
{
	struct rs_undone undone = { 0 };
	int ret = 0;

	if (!lease)
		return 0;
	if (!same(&lease->journal.held, &lease->journal.original))
		ret = rs_undo(&lease->nic, &lease->journal, &undone, err);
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
