#!/usr/bin/env bash
# `install.sh install PROGRAM` or `install.sh uninstall`, for $PREFIX below $DESTDIR.
set -euo pipefail
umask 022

refuse() { # cause remedy
	printf 'rocescope: %s\n  remedy: %s\n' "$1" "$2" >&2
	exit 2
}

[[ ${PREFIX:-} == /* ]] ||
	refuse "PREFIX must begin with /, and is ${PREFIX@Q}" "give an absolute path, as in PREFIX=\$HOME/.local"
[[ ${DESTDIR:-} != '~'* ]] || refuse "the shell left the ~ of DESTDIR as it is" "write \$HOME for it"
prefix=${PREFIX%/}
top=${DESTDIR:-}$prefix
# Neither empty, nor taken for an option.
[[ $top == /* ]] || top=${top:+./$top}
top=${top:-/}

program=bin/rocescope
page=share/man/man1/rocescope.1
completion=share/bash-completion/completions/rocescope
unit=lib/systemd/system/rocescope.service
manual=share/doc/rocescope

put() { # mode source target
	install -D -T -m "$1" "$2" "$top/$3" ||
		refuse "cannot write $top/$3" "use sudo, or a PREFIX of your own such as \$HOME/.local"
}

filled() { # text
	printf '%s\n' "${1//@PREFIX@/"$prefix"}"
}

install_all() { # program
	local text file
	[[ $PREFIX != *[\"\'\\%\$[:cntrl:]]* ]] ||
		refuse "a systemd unit cannot name a program in ${PREFIX@Q}" \
			"choose a PREFIX without quotes, backslashes, % or \$"
	text=$(packaging/man.sh "$1")
	put 755 "$1" $program
	put 644 <(filled "$text") $page
	put 644 packaging/rocescope.bash $completion
	put 644 <(filled "$(<packaging/rocescope.service.in)") $unit
	# Or the pages that an older version had would stay.
	rm -rf "${top:?}/$manual"
	find LICENSE README.md CHANGELOG.md docs examples -type f | while IFS= read -r file; do
		put 644 "$file" "$manual/$file"
	done
}

uninstall_all() {
	local path
	rm -rf "${top:?}/$manual"
	for path in $program $page $completion $unit; do rm -f "$top/$path"; done
	# There, even the empty folders are the system's.
	[[ ! $top =~ ^/(usr(/local)?)?$ && -d $top ]] || return 0
	cd "$top"
	for path in $program $page $completion $unit $manual; do
		rmdir -p "${path%/*}" 2>/dev/null || true
	done
}

"$1_all" "${@:2}"
