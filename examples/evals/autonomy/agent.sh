#!/bin/sh
# A scripted coder and reviewer. For half of the tasks its first fix is a hasty one, which it corrects
# only if a gate sends it back. Its test for Suffix is too weak for that to happen.
. "$(dirname "$0")/../scripted.sh"

case $prompt in
*'Clamp ignores'*)
	file=clamp call='Clamp(9, 1, 5)' want='5'
	right='s/max(n, low)/min(max(n, low), high)/' ;;
*'Reverse garbles'*)
	file=reverse call='Reverse("né")' want='én'
	right='s/byte(text)/rune(text)/' ;;
*'Median is'*)
	file=median call='Median(1, 2, 9), Median(1, 2)' want='2 1.5'
	hasty='s|return .*|return (sorted[len(sorted)/2-1] + sorted[len(sorted)/2]) / 2|' right='s|return .*|return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2|' ;;
*'IsLeap says'*)
	file=leap call='IsLeap(1900), IsLeap(2000), IsLeap(2024)' want='false true true'
	hasty='s/return .*/return year%4 == 0 \&\& year%100 != 0/' right='s/return .*/return year%4 == 0 \&\& year%100 != 0 || year%400 == 0/' ;;
*'Pages leaves'*)
	file=pages call='Pages(11, 5), Pages(10, 5)' want='3 2'
	hasty='s|return .*|return items/size + 1|' right='s|return .*|return (items + size - 1) / size|' ;;
*'Words miscounts'*)
	file=words call='Words("a  b")' want='2'
	right='s/Split(text, " ")/Fields(text)/' ;;
*'Suffix gives'*)
	file=ordinal call='Suffix(11) + Suffix(12) + Suffix(21)' want='ththst'
	hasty='s,> 3 {,> 3 || n/10 == 1 {,' right='s,> 3.* {,> 3 || n/10%10 == 1 {,' ;;
*'Unique only'*)
	file=unique call='Unique(2, 1, 2)' want='[1 2]'
	right='s/^\(.\)return slices/\1slices.Sort(kept); return slices/' ;;
*'IsYes must'*)
	file=yes call='IsYes("YES")' want='true'
	right='s/return .*/return strings.EqualFold(strings.TrimSpace(answer), "yes")/' ;;
*'Wrap returns'*)
	file=wrap call='Wrap(-1, 5), Wrap(-7, 5)' want='4 3'
	hasty='s/return .*/return (index + size) % size/' right='s/return .*/return (index%size + size) % size/' ;;
esac

fix() {
	if git diff --quiet -- "$file.go"; then change "$file.go" "${hasty:-$right}"; else change "$file.go" "$right"; fi
	gofmt -w "$file.go"
}

case $DUALRING_PHASE in
eval) fix ;;
green)
	fix
	cat >"${file}_test.go" <<END
package kit

import (
	"fmt"
	"testing"
)

func TestFix(t *testing.T) {
	if got := fmt.Sprint($call); got != "$want" {
		t.Errorf("got %s", got)
	}
}
END
	echo '{"tests": {"AC-1": ["TestFix"]}}'
	;;
*)
	rated='"status": "satisfied", "evidence": "'$file'.go:5"'
	echo "{\"verdict\": \"pass\", \"criteria\": [{\"id\": \"UC-1\", $rated}, {\"id\": \"AC-1\", $rated}], \"findings\": []}"
	;;
esac
