package e2e

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/internal/testenv"
)

// render returns a page's document after its scripts have run, in a real browser.
func render(t *testing.T, address string, flags ...string) string {
	t.Helper()
	flags = append(flags, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir="+t.TempDir(), "--virtual-time-budget=15000", "--dump-dom")
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox")
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	browser := exec.CommandContext(ctx, testenv.Need(t, "chromium"), append(flags, address)...)
	browser.Stderr, browser.WaitDelay = io.Discard, time.Second
	document, err := browser.Output()
	require.NoError(t, err)
	return string(document)
}

func TestTheHistoryReadsAsTheStory(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "chromium")
	w := newWorld(t, "-- play/green.2 --\necho right > answer.txt\n")
	w.sh("sh sample.sh text")
	w.runText("r").ends(0)
	address := w.sh("dualring ui r")
	page := render(t, address, "--window-size=1400,2400")
	require.Contains(t, page, "dualring/r", "the page shows the run's result")
	// The timeline draws its labels only in a window that is on screen, so they are read from their source.
	var story string
	for _, event := range w.histories("r")[0].GetEvents() {
		if event.GetActivityTaskScheduledEventAttributes() != nil {
			story += string(event.GetUserMetadata().GetSummary().GetData())
		}
	}
	require.Regexp(t, "Step 1: green turn by scripted.*Step 2: .*the gates are red: 1 blocker.*Step 3: review.*Deliver.*review by scripted: pass", story)

	require.NotContains(t, page, "Service Unavailable")

	closed, err := url.Parse(address)
	require.NoError(t, err)
	closed.RawQuery = ""
	response, err := http.Get(closed.String())
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, http.StatusUnauthorized, response.StatusCode)
}
