# shellcheck shell=bash
# Completion for rocescope. It asks the program for its commands and options each time.

_rocescope_offer() { # compgen's options
	mapfile -t -O ${#COMPREPLY[@]} COMPREPLY < <(compgen "$@" -- "$word")
}

_rocescope_paths() { # -f or -d
	compopt -o filenames 2>/dev/null
	_rocescope_offer "$1"
}

_rocescope_value() { # option placeholder
	case $1 in
	--ib-dev) _rocescope_offer -W "$(command ls /sys/class/infiniband 2>/dev/null)" ;;
	--netdev) _rocescope_offer -W "$(command ls /sys/class/net 2>/dev/null)" ;;
	--sim)
		# The error for an unknown name lists the built-in ones.
		_rocescope_offer -W "$("$program" run --sim /dev/null/none 2>&1 |
			sed -n 's/,//g; s/.*built-in scenario (\([^)]*\)).*/\1/p')"
		;;
	esac
	case $2 in
	*FILE* | *PATH*) _rocescope_paths -f ;;
	DIR | ROOT) _rocescope_paths -d ;;
	# Of "write|read", "RC|UD" and "LID|all", all but LID are typed as they stand.
	*\|*) _rocescope_offer -W "$(tr '|' '\n' <<<"$2" | grep -Ex '[a-z][a-z0-9-]*|[A-Z]{2}')" ;;
	esac
}

_rocescope() { # program word previous-word
	local program=${1/#\~\//$HOME/} word=$2 previous=$3 help usage valued
	COMPREPLY=()
	if [[ $COMP_CWORD = 1 || ($COMP_CWORD = 2 && $previous = help) ]]; then
		_rocescope_offer -W "$("$program" --help | awk '/^  [a-z]/ { print $1 }')"
		[ "$COMP_CWORD" = 2 ] || _rocescope_offer -W 'help --help --version'
		return
	fi 2>/dev/null
	help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null) || return 0
	usage=$(sed '/^$/,$d' <<<"$help")
	# bash splits --name=value at the sign.
	[ "$previous" != = ] || previous=${COMP_WORDS[COMP_CWORD - 2]}
	valued=$(sed -En 's/^ +((-.), )?(--[a-z0-9_-]+) ([^ ]+) .*/\3 \4 \2/p' <<<"$help" |
		awk -v typed="$previous" 'typed != "" && (typed == $1 || typed == $3)')
	if [ -n "$valued" ]; then
		valued=${valued% *}
		_rocescope_value "${valued% *}" "${valued#* }"
	elif [[ $word == -* ]]; then
		_rocescope_offer -W "$(sed -En 's/^ +(-., )?(--[a-z0-9_-]+).*/\2/p' <<<"$help") --help"
	else
		_rocescope_offer -W "$(sed -En 's/.* rocescope [a-z]+ ([a-z]+) .*/\1/p' <<<"$usage")"
		[[ $usage != *HOST* ]] || _rocescope_offer -A hostname
		[[ ! $usage =~ PATH|RUN ]] || _rocescope_paths -f
	fi
}

complete -F _rocescope rocescope
