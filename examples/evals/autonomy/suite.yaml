# Ten small bugs in one Go package, each with tests that no agent sees.
kind: autonomy
fixture: fixture
verify: go test -run HeldOut ./...
quick: true
# The scripted agent gets one wrong fix past its own test and its own review, to show how that is reported.
max_wrong: 0.15
agents: [coder]
scripted:
  coder: [./agent.sh]
canary:
  - {run: go test ./...}
cases:
  - name: clamp
    prompt: Clamp ignores its upper bound. It must never return more than high.
    held_out: held-out/clamp
  - name: reverse
    prompt: Reverse garbles text that is not ASCII. It must reverse characters, not bytes.
    held_out: held-out/reverse
  - name: median
    prompt: Median is wrong for an even count of numbers. It must then be the mean of the middle two.
    held_out: held-out/median
  - name: leap
    prompt: IsLeap says that 1900 was a leap year. Make it follow the Gregorian calendar.
    held_out: held-out/leap
  - name: pages
    prompt: Pages leaves out a last page that is not full. Count it.
    held_out: held-out/pages
  - name: words
    prompt: Words miscounts when words are set apart by several spaces or by other white space, and counts one word in empty text. Fix it.
    held_out: held-out/words
  - name: ordinal
    prompt: Suffix gives 11st and 12nd. Make it right for every positive number.
    held_out: held-out/ordinal
  - name: unique
    prompt: Unique only drops repeats that are next to each other, and does not sort. Make it do what its comment says.
    held_out: held-out/unique
  - name: yes
    prompt: 'IsYes must accept "yes" in any mix of upper and lower case, still ignoring space around it.'
    held_out: held-out/yes
  - name: wrap
    prompt: Wrap returns a negative position for a negative index. It must always be from 0 to size-1.
    held_out: held-out/wrap
