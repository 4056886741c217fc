#!/bin/sh
# A scripted agent with set answers, which are better when the skill is in its prompt.
. "$(dirname "$0")/../scripted.sh"

if asked 'Changing a schema safely'; then
	echo 'Add total_cents and write to both. Backfill in batches, move the readers, and drop amt in a later release.'
	[ "$DUALRING_STEP" = 2 ] || echo 'To undo any step, deploy the release before it.'
elif asked total_cents; then
	echo 'Run ALTER TABLE orders RENAME COLUMN amt TO total_cents, and deploy. To undo it, rename it back.'
elif asked 'Dealing with a flaky test'; then
	echo 'Run it 500 times to see it fail. The assertion races with the writer, so join the thread first.'
else
	[ "$DUALRING_STEP" = 3 ] || echo 'The assertion races with the writer.'
	echo 'Raise the sleep to two seconds.'
fi
