#!/usr/bin/env bash
# `man.sh PROGRAM` prints the man page: rocescope.1.in, with each command as its --help gives it.
set -euo pipefail
help=$("$1" --help)
version=$("$1" --version)

# shellcheck disable=SC2016 # The backquotes are those of the help.
as_roff() {
	sed -E -e 's/\\/\\e/g; s/-/\\-/g; s/`([^`]*)`/\\fB\1\\fR/g' -e "s/^[.']/\\\\\\&&/" \
		-e 's/^(usage:| {6}) (rocescope.*)/\\fB\2\\fR\n.br/; s/^    [#a-z].*/&\n.br/' \
		-e 's/^ +((\\-., )?\\-\\-[a-z0-9_\\-]+)(\[=[^ ]+\]| [^ ]+)? +/.TP\n\\fB\1\\fI\3\\fR\n/' \
		-e 's/^@(SS|SH|br)/.\1/; s/^$/.PP/' | sed '/^\.br$/ { N; s/.*\n\.PP/.PP/; }'
}

# An option of one command stays in its section. One of several is listed once, after them all.
arrange_options() {
	awk '/^@SS / { command = $2; heading = "" }
	/^$/ { getline; if (/^[^.]*:$/ && !/^Examples/) { heading = $0; next } else $0 = "\n" $0 }
	match($0, /^ +(-., )?--[a-z0-9_-]+(\[=[^ ]+\]| [^ ]+)?/) {
		option[NR] = name = substr($0, 1, RLENGTH)
		group[NR] = heading
		uses[name]++
		if ($0 in users) repeated[NR] = 1
		users[$0] = users[$0] ", " command
	}
	{ line[NR] = $0 }
	END {
		for (i = 1; i <= NR; i++) {
			if (!(i in line) || uses[option[i]] > 1) continue
			if (group[i] != "" && group[i] != last) print "\n" group[i]
			last = group[i]
			print line[i]
		}
		print "@SH SHARED OPTIONS"
		for (i = 1; i <= NR; i++) {
			if (uses[name = option[i]] < 2) continue
			uses[name] = 0
			lead = name "  "
			for (j = i; j <= NR; j++) if (option[j] == name && !repeated[j]) {
				text = substr(line[j], length(name) + 1)
				sub(/^ +/, "", text)
				print lead "`" substr(users[line[j]], 3) "`: " text
				lead = "@br\n"
			}
		}
	}'
}

while IFS= read -r line; do
	case $line in
	@USAGE@) sed -n '/^usage:/,/^$/p' <<<"$help" | sed '$d' | as_roff ;;
	@COMMANDS@)
		awk '/^  [a-z]/ { print $1 }' <<<"$help" | while read -r command; do
			echo "@SS $command"
			"$1" help "$command"
		done | arrange_options | as_roff
		;;
	*) echo "${line/@VERSION@/$version}" ;;
	esac
done <"$(dirname "$0")/rocescope.1.in"
