#include "undo.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "qos/settings.h"

struct rs_limit_changes rs_limit_changes(const struct rs_limits *from, const struct rs_limits *to)
{
	struct rs_limit_changes changes = { "" };

	for (int i = 0; i < RS_CLASSES; i++)
		if (from->kbps[i] != to->kbps[i])
			rs_append(changes.text, sizeof(changes.text), "%sclass %d from %s to %s",
				  changes.text[0] ? ", " : "", i,
				  rs_format_limit((double)from->kbps[i]).text,
				  rs_format_limit((double)to->kbps[i]).text);
	return changes;
}

static int restore(const struct rs_nic *nic, const struct rs_limits *target, struct rs_limits *now,
		   struct rs_error *err)
{
	int write_error = rs_maxrate_write(nic, target);
	bool denied = write_error == -EPERM || write_error == -EACCES || write_error == -EROFS;
	struct rs_limit_changes missing;

	if (rs_maxrate_read(nic, now, err))
		return -err->code;
	missing = rs_limit_changes(now, target);
	if (!missing.text[0] && !denied)
		return 0;
	return rs_fail(err, EIO,
		       denied ? "run `rocescope qos restore` as root"
			      : "try `rocescope qos restore`, or set it with mlnx_qos or dcb",
		       "cannot put back the rate limits that an experiment set on %s (%s): %s",
		       nic->name, missing.text[0] ? missing.text : "it died during a write",
		       write_error ? strerror(-write_error) : "the driver holds another value");
}

int rs_undo(const struct rs_nic *nic, struct rs_journal *journal, struct rs_undone *undone,
	    struct rs_error *err)
{
	struct rs_limits before, after, expected, target;
	bool ours[RS_CLASSES], any = false;
	struct rs_error ignored;

	if (rs_maxrate_read(nic, &before, err))
		return rs_fail(err, EIO, "once the port is back, run `rocescope qos restore`",
			       "cannot read the rate limits of %s, to put them back", nic->name);
	after = expected = target = before;
	for (int i = 0; i < RS_CLASSES; i++) {
		int64_t held = journal->held.kbps[i], original = journal->original.kbps[i];

		/*
		 * After a write that was not confirmed, even a class that reads as it did is
		 * written: a driver that wraps 256 Gb/s to a limit of 0 shows that as none.
		 */
		ours[i] = held == RS_UNKNOWN || (held == before.kbps[i] && held != original);
		any |= ours[i];
		if (ours[i])
			target.kbps[i] = original;
		else if (before.kbps[i] != original)
			expected.kbps[i] = held;
	}
	undone->by_others = rs_limit_changes(&expected, &before);
	if (any && restore(nic, &target, &after, err)) {
		/* What a failed attempt left is ours too, for the next one. */
		for (int i = 0; i < RS_CLASSES; i++)
			if (ours[i] && after.kbps[i] != target.kbps[i])
				journal->held.kbps[i] = after.kbps[i];
		rs_journal_save(nic, journal, &ignored);
		return -err->code;
	}
	undone->restored = rs_limit_changes(&before, &target);
	journal->held = journal->original;
	return rs_journal_remove(nic, err);
}

int rs_undo_leftovers(const struct rs_nic *nic, struct rs_undone *undone, struct rs_error *err)
{
	struct rs_journal journal;
	int found = rs_journal_load(nic, &journal, err);

	return found > 0 && rs_undo(nic, &journal, undone, err) ? -err->code : found;
}

bool rs_limits_are_borrowed(const struct rs_source_port *port)
{
	struct rs_nic nic = rs_nic_of(port);
	struct rs_journal journal;
	struct rs_error unreadable;

	return rs_journal_load(&nic, &journal, &unreadable) > 0;
}

void rs_limits_warn_if_borrowed(const struct rs_source_port *port,
				const struct rs_notifier *notifier)
{
	if (rs_limits_are_borrowed(port))
		rs_notify(notifier,
			  "warning: `rocescope ab` has changed the rate limits of %s; if it is no "
			  "longer running, `rocescope qos restore` or the next `ab` puts them back",
			  rs_nic_of(port).name);
}

void rs_report_undone(const struct rs_nic *nic, const struct rs_undone *undone, const char *state,
		      const struct rs_notifier *notifier)
{
	if (undone->restored.text[0])
		rs_notify(notifier, "put back the rate limit that a %s experiment left on %s: %s",
			  state, nic->name, undone->restored.text);
	if (undone->by_others.text[0])
		rs_notify(notifier, "left alone a rate limit that someone else changed on %s: %s",
			  nic->name, undone->by_others.text);
}
