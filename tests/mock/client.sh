# shellcheck shell=bash
# A client that says whatever a test wants, on descriptor 3, to the server at $host and $port.

hello='{"type":"hello","version":2}'
ping='{"type":"ping","time_ns":1}'

dial() {
	exec 3<>"/dev/tcp/${host:-127.0.0.1}/${port:?}"
}

hang_up() {
	exec 3<&-
}

frame() { # message... of ASCII, under 64 KiB each
	local message length
	for message; do
		printf -v length '\\x%02x\\x%02x' $((${#message} >> 8)) $((${#message} & 255))
		printf "\\0\\0$length%s" "$message"
	done
}

say() { # message...
	frame "$@" >&3
}

# Reads until the server has said that, and fails if it hangs up first.
await() { # text
	local LC_ALL=C heard
	while IFS= read -r -t 60 -d '}' -u 3 heard; do
		[[ $heard != *"$1"* ]] || return 0
	done
	return 1
}

# All that the server says until it hangs up, as text.
hear_out() {
	timeout 60 tr -cd '[:print:]' <&3 2>/dev/null || [ $? != 124 ]
}

# Sets $setup. Keys in the argument replace the usual ones.
compose_setup() { # [keys]
	setup='{"type":"setup","transport":"RC","op":"write","device":"'${device:-null0}'","port":1,'
	setup+='"gid_index":'${gid_index:-0}',"size_bytes":4096,"qps":1,"depth":8,"ack_timeout":14,'
	setup+='"mtu_bytes":1024,"tos":0,"pace_ns":0,"address":{"gid":"'${gid:-127.0.0.1}'",'
	setup+='"buffer":4096,"rkey":1,"psn":1,"reads":1,"lid":0,"lmc":0,"cm_port":0,"qpns":[9999]}'${1:+,$1}'}'
}

set_up() { # [keys]
	compose_setup "$@"
	dial
	say "$hello" "$setup"
	await '"ready"'
}

# Sends the messages up to a random byte.
break_off() { # message...
	local message text=$* left
	left=$((RANDOM % (${#text} + 3 * $#)))
	for message; do
		if [ $left -lt $((${#message} + 4)) ]; then
			frame "$message" | head -c $left >&3
			return
		fi
		say "$message"
		left=$((left - ${#message} - 4))
	done
}

# That many visits. Every other one is dropped midway: anywhere, or once it holds its QP.
churn() { # count seed
	local visit stop='{"type":"stop"}'
	RANDOM=$2
	compose_setup
	for ((visit = 0; visit < $1; visit++)); do
		dial
		if ((visit % 2)); then
			say "$hello" "$ping" "$setup" "$stop"
			await '"stopped"' || return
		elif ((RANDOM % 3)); then
			break_off "$hello" "$ping" "$setup" "$ping"
		else
			say "$hello" "$setup"
			await '"ready"' || return
			break_off "$ping" "$stop"
		fi
		hang_up
	done
}
