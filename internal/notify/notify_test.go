package notify_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualring/dualring/config"
	"github.com/dualring/dualring/internal/notify"
	"github.com/dualring/dualring/internal/record"
)

// Success is stored, and keeps the next resume from trying again.
func TestAnInterruptedNotificationIsNotASuccess(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	to := config.Notify{Webhook: server.URL + "/secret-path"}
	ctx, interrupt := context.WithCancel(t.Context())
	require.NoError(t, notify.Send(ctx, to, record.Record{}))
	interrupt()
	err := notify.Send(ctx, to, record.Record{})
	require.ErrorIs(t, err, context.Canceled)
	require.NotContains(t, err.Error(), "secret-path")
}
