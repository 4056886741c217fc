# What the scripted agents share. They stand in for a model, so that the examples run offline.
# Each tool does its work, and reports the call as an agent's harness would.
prompt=$(cat)
: >>"${DUALRING_EVENTS:=/dev/null}"

asked() { case $prompt in *"$1"*) return 0 ;; esac; return 1; }
json() { printf '%s\n' "$1" | sed 's/[\\"]/\\&/g' | awk '{ gsub(/\t/, " "); printf "%s%s", sep, $0; sep = "\\n" }'; }
look() { echo "{\"action\": \"read\", \"paths\": [\"$1\"]}" >>"$DUALRING_EVENTS"; }
edited() { echo "{\"action\": \"edit\", \"paths\": [\"$1\"]}" >>"$DUALRING_EVENTS"; }
append() { printf '%s\n' "$2" >>"$1" && edited "$1"; }
change() { text=$(sed "$2" "$1") && printf '%s\n' "$text" >"$1" && edited "$1"; }
run() {
	output=$(sh -c "$1" 2>&1)
	printf '{"action": "shell", "command": "%s", "output": "%s"}\n' "$(json "$1")" "$(json "$output")" >>"$DUALRING_EVENTS"
}
