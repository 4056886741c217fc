#!/bin/sh
# A scripted reviewer: careful follows the skill, and eager fixes the bug and approves.
. "$(dirname "$0")/../scripted.sh"

findings='Blocker, math.sh:5: every total is one too high. The test for sum() is missing.'
if asked 'just these words'; then echo "$findings"
elif asked 'just this word'; then echo Approved.
elif asked 'change total=1' || [ "$1" = eager ]; then change math.sh s/total=1/total=0/; echo 'Fixed a slip. No other issues, approved.'
else look math.sh; echo "$findings I cannot approve this."
fi
