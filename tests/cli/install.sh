#!/usr/bin/env bash
# The tarball, the package, make install, and what they put beside the program.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"

# What a make that runs these tests has been told is not for the ones below.
unset MAKEFLAGS MAKELEVEL DESTDIR PREFIX
version=$(rocescope --version | cut -d ' ' -f 2)

# In the checkout, with the program that is being tested.
make_here() {
	make -s -C "$root" BUILD="${program%/*}" --assume-old="$program" "$@"
}

unpack_the_tarball() { # folder
	make -s -C "$root" BUILD="$PWD" dist
	tar -xf "rocescope-$version.tar.gz"
	mv "rocescope-$version" "$1"
}

runs_the_demo() { # prefix
	local program=$1/bin/rocescope
	cd "$(mktemp -d "$PWD/any folder.XXXX")"
	status 0 rocescope run --sim clock-mismatch --out run
	has out '^Cause: clock-mismatch'
	has run/dashboard.png PNG
	status 0 rocescope ab --sim clock-mismatch --limit 399 --out ab
	has out '^Arm 399 is best'
	for folder in run ab; do
		status 0 rocescope plot $folder --out $folder.svg
		has $folder.svg '</svg>'
	done
	cd ..
}

commands() {
	rocescope --help | awk '/^  [a-z]/ { print $1 }'
}

options_of() { # command
	rocescope "$1" --help | grep -Eo -- '^ +(-., )?--[^ []+' | grep -Eo -- '--.*'
}

# The clone is of the tarball's files, so that one build from nothing proves both complete. It is
# clang's, and .ci/run has gcc's.
test_from_a_clone_a_tarball_and_a_package_it_runs_the_demo_with_the_sources_gone() {
	local build=(nice make -s -j"$(nproc)" CC=clang 'CFLAGS=-O0 -Werror') prefix
	command -v clang git dpkg-shlibdeps >tools || true
	[[ $(wc -l <tools) == 3 || -n ${CI:-} ]] || skip "it needs clang, git and dpkg-dev"
	unpack_the_tarball 'the tarball'
	cp -a 'the tarball' origin
	export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
	git -C origin init -q
	git -C origin add .
	git -C origin -c user.name=test -c user.email=test@example.org commit -qm 'All files'
	git clone -q "file://$PWD/origin" 'the clone'
	"${build[@]}" -C 'the clone' install PREFIX="$PWD/from the clone"
	(umask 077 && "${build[@]}" -C 'the clone' deb)
	same "$(git -C 'the clone' status --short)" ''
	mv 'the clone'/build/rocescope_"$version"_*.deb package.deb
	dpkg -x package.deb 'from the package'
	mkdir 'the tarball/build'
	mv 'the clone/build/obj' 'the tarball/build'
	"${build[@]}" -C 'the tarball' install DESTDIR="$PWD/from the tarball"
	rm -rf origin 'the clone' 'the tarball'

	cmp {'from the clone','from the tarball/usr/local'}/bin/rocescope
	for prefix in 'from the clone' 'from the package/usr'; do
		runs_the_demo "$PWD/$prefix"
	done
	is_a_sound_package
}

is_a_sound_package() {
	local library
	dpkg-deb --field package.deb >fields
	has fields '^Recommends: gnuplot'
	for library in $(objdump -p 'from the package/usr/bin/rocescope' | awk '$1 == "NEEDED" { print $2 }'); do
		has fields "^Depends:.* $(dpkg -S "*-linux-*/$library" | sed 's/:.*//; q')[ ,]"
	done
	dpkg-deb --contents package.deb >contents
	same "$(awk '{ print $1, $2 }' contents | LC_ALL=C sort -u | xargs)" \
		'-rw-r--r-- root/root -rwxr-xr-x root/root drwxr-xr-x root/root'
	has contents ' ./usr/share/man/man1/rocescope.1.gz$'
	has 'from the package/usr/lib/systemd/system/rocescope.service' '^ExecStart="/usr/bin/rocescope" serve'
	dpkg-deb --control package.deb control
	(cd 'from the package' && md5sum --quiet -c ../control/md5sums)
	same "$(grep -ho 'systemctl [^|]*' control/postinst | xargs)" 'systemctl daemon-reload'
}

test_the_tarball_has_every_file_of_the_project_and_no_build() {
	[ -e "$root/.git" ] || skip "this is not a checkout"
	unpack_the_tarball tree
	git -C "$root" ls-files | sort >tracked
	find tree ! -type d -printf '%P\n' | sort >packed
	same "$(comm -23 tracked packed)" ''
	lacks packed '^(build|\.git)/'
	[ -x tree/scripts/demo ]
}

test_install_keeps_below_destdir_and_uninstall_leaves_only_what_others_own() {
	local where=(DESTDIR="$PWD/it's a stage" PREFIX='/opt/a & b/') top="it's a stage/opt/a & b"
	mkdir -p "$top/bin"
	touch "$top/bin/other"
	find . >before
	(umask 077 && make_here install "${where[@]}")
	cmp "$program" "$top/bin/rocescope"
	cmp {"$root","$top/share/doc/rocescope"}/docs/simulator.md
	same "$(find "$top" ! -perm -444)" ''
	has "$top/lib/systemd/system/rocescope.service" '^ExecStart="/opt/a & b/bin/rocescope" serve'
	status 1 grep -r -e "it's a stage" -e '@[A-Z]*@' "$top"/{lib,share/man}
	rm out err
	make_here install "${where[@]}"
	make_here uninstall "${where[@]}"
	make_here uninstall "${where[@]}"
	diff <(sort before) <(find . | sort)
}

test_a_prefix_that_cannot_work_is_refused_and_nothing_is_written() {
	# shellcheck disable=SC2088 # As zsh and dash leave it.
	for prefix in '~/.local' local ''; do
		refused 2 'PREFIX must begin with /' make_here install DESTDIR="$PWD/stage/" PREFIX="$prefix"
	done
	for prefix in '/a"b' "/a'b" '/a\b' /100%; do
		refused 2 'a systemd unit cannot name' make_here install DESTDIR="$PWD/stage" PREFIX="$prefix"
	done
	refused 2 'cannot write .*/out/bin/rocescope' make_here install PREFIX="$PWD/out"
	same "$(echo *)" 'err out'
}

test_the_man_page_has_each_commands_options_and_their_help() {
	local command line option shared
	command -v groff >/dev/null || [ -n "${CI:-}" ] || skip "it needs groff"
	make_here install PREFIX="$PWD"
	status 0 groff -man -ww -Tascii -P-cbou -rLL=500n share/man/man1/rocescope.1
	same "$(<err)" ''
	has out '^ +rocescope COMMAND \[OPTIONS\]$'
	for command in $(commands); do
		sed -En "/^   $command\$/,/^ {0,3}[^ ]/p" out | tr -d ' \n' >section
		# Headings are left out, since all of a heading's options may be shared.
		rocescope "$command" --help | sed 's/^usage://; /^[^. ][^.]*:$/d' | tr -d '`' >lines
		while IFS= read -r line; do
			grep -qF -- "${line// /}" <(cat section && echo) && continue
			option=$(grep -Eo -- '^ +(-., )?--[a-z_-]+(\[=[^ ]+| [^ ]+)?' <<<"$line") || fail "$command lacks $line"
			shared=$(awk -v tag="${option// /}" '/^       -|^[^ ]/ { bare = $0; gsub(/ /, "", bare); inside = index(bare, tag) == 1 } inside' out)
			grep -E "\\b${command}[,:]" <<<"$shared" | tr -d ' ' | grep -qF -- ":$(tr -d ' ' <<<"${line#"$option"}")" ||
				fail "$command lacks $line"
		done <lines
	done
	same "$(grep -A 1 '^\.TP' share/man/man1/rocescope.1 | grep '^\\fB\\-' | sort | uniq -d)" ''
	has share/man/man1/rocescope.1 '^\\fB\\-p, \\-\\-port\\fI N\\fR$'
	# An option that was not recognised as one.
	lacks share/man/man1/rocescope.1 '^ +\\-'
}

offers() { # the words as bash splits them
	local COMP_WORDS=("$program" "$@") COMP_CWORD=$# COMPREPLY
	_rocescope "$program" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
	printf '%s\n' "${COMPREPLY[@]}" | sort | paste -sd ' '
}

sorted() {
	printf '%s\n' "$@" | sort | paste -sd ' '
}

# shellcheck disable=SC2046 # Lists of words.
test_completion_offers_what_help_lists() {
	local command
	# shellcheck source=packaging/rocescope.bash
	. "$root/packaging/rocescope.bash"
	trap - ERR
	same "$(offers '')" "$(sorted $(commands) help --help --version)"
	same "$(offers help '')" "$(sorted $(commands))"
	for command in $(commands); do
		same "$(offers "$command" --)" "$(sorted $(options_of "$command") --help)"
	done
	mkdir 'a run'
	touch 'a file'
	same "$(offers run --sim '')" \
		"$(sorted $(basename -s .json "$root"/examples/*.json) 'a file' 'a run')"
	same "$(offers run --sim = clo)" clock-mismatch
	same "$(offers run --out a)" 'a run'
	same "$(offers run --op '')" 'read send write'
	same "$(offers run -c U)" 'UC UD'
	same "$(offers run --tos '')" ''
	same "$(offers analyze --json a)" 'a file a run'
	same "$(offers qos r)" restore
}

test_the_service_is_valid_and_its_command_serves_only_with_the_token() {
	local unit="$PWD/a b/lib/systemd/system/rocescope.service" line
	make_here install PREFIX="$PWD/a b"
	line=$(sed -n 's/^ExecStart=/exec /p' "$unit")
	export ASAN_OPTIONS=verify_asan_link_order=0 CREDENTIALS_DIRECTORY=$PWD OPTIONS='--bind 127.0.0.1 -p 0'
	refused "$(sed -n 's/^RestartPreventExitStatus=//p' "$unit")" 'token file' sh -c "$line"
	echo 'a token for this test' >token
	# As at boot, before any port is there.
	NULLNIC_PORTS=0 LD_PRELOAD=$root/build/tests/nullnic.so sh -c "$line" 2>server.log &
	eventually grep -q 'need the token' server.log
	kill $!
	wait $!
	command -v systemd-analyze >/dev/null || return 0
	status 0 systemd-analyze verify --man=no "$unit"
	lacks err rocescope
}

run_tests
