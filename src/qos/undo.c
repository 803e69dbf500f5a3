#include "undo.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"

static int write_back(const struct rs_nic *nic, const struct rs_host_setting *setting,
		      const union rs_host_value *target, union rs_host_value *now,
		      struct rs_error *err)
{
	int write_error = setting->kind->write(nic, setting, target);
	bool denied = write_error == -EPERM || write_error == -EACCES || write_error == -EROFS;
	struct rs_setting_changes missing;

	if (rs_host_setting_read(nic, setting, now, err))
		return -err->code;
	missing = rs_setting_changes(setting, now, target);
	if (!missing.text[0] && !denied)
		return 0;
	return rs_fail(
		err, EIO,
		denied ? "run `rocescope qos restore` as root"
		       : "try `rocescope qos restore`, or set it with dcb or the vendor's tool",
		"cannot put back the %ss that an experiment set on %s (%s): %s",
		setting->kind->noun, nic->name,
		missing.text[0] ? missing.text : "it died during a write",
		write_error ? strerror(-write_error) : "the driver holds another value");
}

static int restore_setting(const struct rs_nic *nic, struct rs_journal *journal,
			   struct rs_undone *undone, struct rs_error *err)
{
	const struct rs_host_setting *setting = &journal->setting;
	union rs_host_value before, after, expected, target;
	bool ours[RS_CLASSES], any = false;
	struct rs_error ignored;

	if (rs_host_setting_read(nic, setting, &before, err))
		return rs_fail(err, EIO,
			       "once the port is back, run `rocescope qos restore` as root",
			       "cannot read the %ss of %s, to put them back", setting->kind->noun,
			       nic->name);
	after = expected = target = before;
	for (size_t i = 0; i < RS_CLASSES; i++) {
		int64_t held = journal->held.numbers[i], original = journal->original.numbers[i];

		/*
		 * After a write that was not confirmed, even a number that reads as it did is
		 * written: a driver that wraps 256 Gb/s to a limit of 0 shows that as none.
		 */
		ours[i] = held == RS_UNKNOWN || (held == before.numbers[i] && held != original);
		any |= ours[i];
		if (ours[i])
			target.numbers[i] = original;
		else if (before.numbers[i] != original)
			expected.numbers[i] = held;
	}
	undone->noun = setting->kind->noun;
	undone->by_others = rs_setting_changes(setting, &expected, &before);
	if (any && write_back(nic, setting, &target, &after, err)) {
		/* What a failed attempt left is ours too, for the next one. */
		for (size_t i = 0; i < RS_CLASSES; i++)
			if (ours[i] && after.numbers[i] != target.numbers[i])
				journal->held.numbers[i] = after.numbers[i];
		rs_journal_save(nic, journal, &ignored);
		return -err->code;
	}
	undone->restored = rs_setting_changes(setting, &before, &target);
	journal->held = journal->original;
	return 0;
}

static int run_undo_command(const struct rs_nic *nic, struct rs_journal *journal,
			    const struct rs_watchdog *watchdog, struct rs_undone *undone,
			    struct rs_error *err)
{
	struct rs_shell shell = { journal->undo, journal->directory.text, journal->timeout_ns,
				  .watchdog = watchdog };
	struct rs_journal saved;
	struct rs_error failure;

	/* A command that is still running could make its change after the undo. */
	if (rs_journal_load(nic, &saved, &failure) > 0)
		rs_end_process(saved.running, watchdog);
	for (int tries = 0; tries < RS_UNDO_TRIES && !rs_shell_create(&shell, &failure); tries++) {
		journal->running = shell.process;
		rs_journal_save(nic, journal, &failure);
		if (rs_shell_run(&shell, &failure))
			continue;
		*undone = (struct rs_undone){ 0 };
		rs_copy_printable(undone->restored.text, sizeof(undone->restored.text),
				  journal->undo);
		journal->undo[0] = '\0';
		return 0;
	}
	return rs_fail(
		err, EIO,
		rs_path("`rocescope qos restore` tries it again; or undo the change by hand, "
			"and delete %s",
			rs_journal_file(nic).text)
			.text,
		"the undo failed, so an arm's change may still be in place: %s", failure.cause);
}

int rs_undo(const struct rs_nic *nic, struct rs_journal *journal,
	    const struct rs_watchdog *watchdog, struct rs_undone *undone, struct rs_error *err)
{
	if (journal->undo[0] ? run_undo_command(nic, journal, watchdog, undone, err)
			     : restore_setting(nic, journal, undone, err))
		return -err->code;
	return rs_journal_remove(nic, err);
}

int rs_undo_leftovers(const struct rs_nic *nic, struct rs_undone *undone, struct rs_error *err)
{
	struct rs_journal journal;
	int found = rs_journal_load(nic, &journal, err);

	return found > 0 && rs_undo(nic, &journal, NULL, undone, err) ? -err->code : found;
}

/* What the port's journal is about, or NULL if it has none. */
static const char *noun_of_journal(const struct rs_source_port *port)
{
	struct rs_nic nic = rs_nic_of(port);
	struct rs_journal journal;
	struct rs_error unreadable;
	int found = rs_journal_load(&nic, &journal, &unreadable);

	if (found == -EACCES || (found > 0 && journal.undo[0]))
		return "setting";
	return found > 0 ? journal.setting.kind->noun : NULL;
}

bool rs_port_has_journal(const struct rs_source_port *port)
{
	return noun_of_journal(port) != NULL;
}

void rs_warn_of_journal(const struct rs_source_port *port, const struct rs_notifier *notifier)
{
	const char *noun = noun_of_journal(port);

	if (noun)
		rs_notify(notifier,
			  "warning: `rocescope ab` has changed the %ss of %s; if it is no longer "
			  "running, `rocescope qos restore` or the next `ab` puts them back",
			  noun, rs_nic_of(port).name);
}

void rs_report_undone(const struct rs_nic *nic, const struct rs_undone *undone, const char *state,
		      const struct rs_notifier *notifier)
{
	if (undone->restored.text[0] && !undone->noun)
		rs_notify(notifier, "ran the undo that a %s experiment left for %s: %s", state,
			  nic->name, undone->restored.text);
	else if (undone->restored.text[0])
		rs_notify(notifier, "put back the %s that a %s experiment had changed on %s: %s",
			  undone->noun, state, nic->name, undone->restored.text);
	if (undone->by_others.text[0])
		rs_notify(notifier, "left alone a %s that someone else changed on %s: %s",
			  undone->noun, nic->name, undone->by_others.text);
}
