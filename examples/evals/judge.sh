#!/bin/sh
# A scripted judge. Its rules, in the file that it is given, are lines of "item's title|pattern":
# the item is satisfied if the response has the pattern, or with a ! before it, if it does not.
prompt=$(cat)
response=$(printf '%s\n' "$prompt" | sed -n '/^<response-/,/^<\/response-/p')
items=$(printf '%s\n' "$prompt" | sed -n '/^# The rubric/,$p')
printf '{"items": ['
while IFS='|' read -r title pattern; do
	n=$(printf '%s\n' "$items" | sed -n "s/^\([0-9]*\)\. \**$title.*/\1/p")
	[ -n "$n" ] || continue
	quote=$(printf '%s\n' "$response" | grep -Eio "${pattern#!}" | head -n 1)
	case $pattern:$quote in !*: | [!!]*:?*) status=satisfied ;; *) status=violated ;; esac
	printf '%s{"n": %s, "status": "%s", "quote": "%s"}' "$comma" "$n" $status "$quote"
	comma=', '
done <"$1"
echo ']}'
