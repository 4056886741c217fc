package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestThirtyTasksThroughAKill(t *testing.T) {
	t.Parallel()
	// 2 and 3 make a diamond between 1 and 4, and both change the same line. The rest are independent.
	text := "# Thirty\n### Task 1: First\n### Task 2: Left\nDepends on: 1\n### Task 3: Right\nDepends on: 1\n### Task 4: Join\nDepends on: 2, 3\n"
	for n := 5; n <= 30; n++ {
		text += fmt.Sprintf("### Task %d: File %[1]d\nDepends on: none\n", n)
	}
	w := newWorld(t, "-- plan.md --\n"+text+`-- repo/answer.txt --
right
-- play/plan --
cat "$WORK/text.blueprint.md"
-- play/green --
case $DUALRING_RUN in
*.m*) grep -q '^<<<<<<<' shared.txt && [ $n -gt 1 ] && echo 'left and right' > shared.txt; exit 0 ;;
*.t2 | *.t3)
	echo $DUALRING_TASK > shared.txt
	touch "$WORK/calls/side$DUALRING_TASK"
	until [ -e "$WORK/calls/side2" ] && [ -e "$WORK/calls/side3" ]; do sleep 0.05; done ;;
*.t4) cp shared.txt joined.txt ;;
*.t15) [ $n = 1 ] && touch "$WORK/calls/midway" && sleep 600 ;;
esac
echo done > task$DUALRING_TASK.txt
`)
	w.sh("sh sample.sh text")
	run := w.start("run", "--plan", w.path("plan.md"), "--id", "p", "--parallel", "4")
	w.await("calls/midway")
	run.kill()
	require.Contains(t, run.stderr.String(), "spends at most 6200 steps")
	rec := w.start("resume", "--json").ends(0)

	require.Len(t, rec.Tasks, 30)
	require.Equal(t, "dualring/p", w.sh("git -C repo branch --list 'dualring/*' --format='%(refname:short)'"))
	require.Len(t, strings.Fields(w.sh("git -C repo log --format='%(trailers:key=Dualring-Task,valueonly)' main..dualring/p | sort -u")), 30)
	require.Equal(t, "30", w.sh("git -C repo rev-list --count main..dualring/p"))
	require.Equal(t, "left and right", w.sh("git -C repo show dualring/p:joined.txt"))
	require.Equal(t, 30*2+3+1, rec.Steps.Total, "a turn and a review for each task; two turns and a review for the conflict; a review of the whole")
	require.Contains(t, w.read("calls/p.whole/review.1"), "task30.txt")
	require.Contains(t, w.sh("cd repo; dualring diff p"), "task30.txt")
	require.Equal(t, "l4-evidenced", rec.Assessment.ProvisionalVerdict)
	w.sh("cd repo; dualring clean; test -z \"$(ls $DUALRING_HOME/runs)\"")
}
