package engine

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"go.temporal.io/server/common/primitives"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
)

// TestMain makes the test binary the program that Ensure starts.
func TestMain(m *testing.M) {
	if !slices.Equal(os.Args[1:], []string{"engine", "serve"}) {
		os.Exit(m.Run())
	}
	if err := New(filepath.Join(os.Getenv("DUALRING_HOME"), "engine")).Serve(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
}

func newEngine(t *testing.T) *Engine {
	e := New(filepath.Join(t.TempDir(), "état 100%?#", "engine"))
	t.Cleanup(func() { assert.NoError(t, e.Stop(context.Background())) })
	return e
}

func ensure(t *testing.T, e *Engine) Endpoint {
	t.Helper()
	endpoint, err := e.Ensure(t.Context())
	require.NoError(t, err)
	return endpoint
}

func awaitExit(t *testing.T, e *Engine) {
	t.Helper()
	require.Eventually(t, func() bool {
		_, running, err := e.Status()
		return err == nil && !running
	}, time.Minute, 5*time.Millisecond)
}

func connect(t *testing.T, endpoint Endpoint) client.Client {
	t.Helper()
	c, err := client.DialContext(t.Context(), client.Options{
		HostPort: endpoint.Address, Namespace: endpoint.Namespace,
		Credentials:       client.NewAPIKeyStaticCredentials(endpoint.Token),
		ConnectionOptions: client.ConnectionOptions{TLSDisabled: true},
	})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

func greet(ctx workflow.Context, name string) (string, error) {
	return "hello " + name, workflow.Sleep(ctx, time.Millisecond)
}

func TestWorkSurvivesAKill(t *testing.T) {
	e := newEngine(t)
	first := ensure(t, e)
	_, err := connect(t, first).ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{
		ID: "greeting", TaskQueue: "queue",
		TypedSearchAttributes: temporal.NewSearchAttributes(temporal.NewSearchAttributeKeyKeyword("DualringRepo").ValueSet("calc")),
	}, greet, "world")
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(first.PID, syscall.SIGKILL))
	awaitExit(t, e)

	second := ensure(t, e)
	assert.NotEqual(t, first.PID, second.PID)
	assert.Equal(t, first.Token, second.Token)
	assert.Equal(t, first.UIURL, second.UIURL)
	c := connect(t, second)
	w := worker.New(c, "queue", worker.Options{})
	w.RegisterWorkflow(greet)
	require.NoError(t, w.Start())
	defer w.Stop()
	var greeting string
	require.NoError(t, c.GetWorkflow(t.Context(), "greeting", "").Get(t.Context(), &greeting))
	assert.Equal(t, "hello world", greeting)
	require.Eventually(t, func() bool {
		count, err := c.CountWorkflow(t.Context(), &workflowservice.CountWorkflowExecutionsRequest{Query: "DualringRepo = 'calc'"})
		return err == nil && count.GetCount() == 1
	}, time.Minute, 10*time.Millisecond)
}

func TestRacingCallersShareOneEngine(t *testing.T) {
	e := newEngine(t)
	pids := make([]int, 20)
	var callers sync.WaitGroup
	for i := range pids {
		callers.Go(func() {
			endpoint, err := New(e.dir).Ensure(t.Context())
			assert.NoError(t, err)
			pids[i] = endpoint.PID
		})
	}
	callers.Wait()
	assert.Equal(t, []int{ensure(t, e).PID}, slices.Compact(pids))
	require.ErrorContains(t, e.Serve(t.Context()), "already running")

	require.NoError(t, e.Stop(t.Context()))
	_, running, err := e.Status()
	require.NoError(t, err)
	assert.False(t, running)
}

func TestEngineLeavesOnceNobodyHoldsIt(t *testing.T) {
	t.Setenv(idleVariable, "20ms")
	e := newEngine(t)
	release, err := e.Hold()
	require.NoError(t, err)
	first := ensure(t, e)
	time.Sleep(200 * time.Millisecond)
	assert.Equal(t, first.PID, ensure(t, e).PID)
	release()
	awaitExit(t, e)
}

func TestEngineLeavesWithItsFolder(t *testing.T) {
	e := newEngine(t)
	pid := ensure(t, e).PID
	require.NoError(t, os.RemoveAll(e.dir))
	require.Eventually(t, func() bool { return syscall.Kill(pid, 0) != nil }, time.Minute, 10*time.Millisecond)
}

func TestEnsureQuotesTheCause(t *testing.T) {
	e := newEngine(t)
	require.NoError(t, os.MkdirAll(e.dir, 0o700))
	require.NoError(t, os.WriteFile(e.path(databaseFile), []byte(strings.Repeat("junk", 1000)), 0o600))
	_, err := e.Ensure(t.Context())
	require.ErrorContains(t, err, "temporal.db is damaged")

	t.Setenv(idleVariable, "soon")
	_, err = e.Ensure(t.Context())
	require.ErrorContains(t, err, "give a duration")
}

func TestOnlyTokenHoldersGetIn(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", "not-for-the-engine")
	endpoint := ensure(t, newEngine(t))
	link, err := url.Parse(endpoint.UIURL)
	require.NoError(t, err)
	reader := link.Query().Get("token")

	if environment, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", endpoint.PID)); err == nil {
		assert.NotContains(t, string(environment), "not-for-the-engine")
	}
	for token, want := range map[string][2]codes.Code{
		"":             {codes.PermissionDenied, codes.PermissionDenied},
		"wrong":        {codes.PermissionDenied, codes.PermissionDenied},
		reader:         {codes.OK, codes.PermissionDenied},
		endpoint.Token: {codes.OK, codes.InvalidArgument},
	} {
		conn, err := dial(endpoint.Address, token)
		require.NoError(t, err)
		service := workflowservice.NewWorkflowServiceClient(conn)
		_, read := service.ListWorkflowExecutions(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{Namespace: namespace})
		_, write := service.StartWorkflowExecution(t.Context(), &workflowservice.StartWorkflowExecutionRequest{Namespace: namespace})
		assert.Equal(t, want, [2]codes.Code{status.Code(read), status.Code(write)})
		require.NoError(t, conn.Close())
	}

	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	visit := func(method, path, host string) (*http.Response, string) {
		request, err := http.NewRequestWithContext(t.Context(), method, "http://"+link.Host+path, nil)
		require.NoError(t, err)
		request.Host = host
		response, err := (&http.Client{Jar: jar}).Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return response, string(body)
	}
	const list, page = "/api/v1/namespaces/default/workflows", "/namespaces/default/workflows/a%2Fb"
	for _, step := range []struct {
		method, path, host string
		status             int
		lands, says        string
	}{
		{"GET", list, "", 401, list, "dualring ui"},
		{"GET", "/?token=wrong", "", 401, "/?token=wrong", "dualring ui"},
		{"GET", page + "?tab=1&token=" + reader, "", 200, page + "?tab=1", "<html"},
		{"GET", list, "", 200, list, "{"},
		{"GET", "/api/v1/namespaces/default", "", 200, "/api/v1/namespaces/default", `"31536000s"`},
		{"GET", list, "other.test", 403, list, "localhost"},
		{"POST", list + "/w/terminate", "", 405, list + "/w/terminate", "Not Allowed"},
	} {
		response, body := visit(step.method, step.path, step.host) // visit closes it.
		assert.Equal(t, step.status, response.StatusCode, step.path)
		assert.Equal(t, step.lands, response.Request.URL.RequestURI())
		assert.Contains(t, body, step.says)
	}
}

func TestInnerPortsDemandTheCertificate(t *testing.T) {
	database := filepath.Join(t.TempDir(), databaseFile)
	require.NoError(t, prepareDatabase(t.Context(), database, migrations))
	s, err := startServer(t.Context(), database, access{Admin: "admin", Reader: "reader"})
	require.NoError(t, err)
	defer func() { assert.NoError(t, s.stop()) }()
	for _, service := range services {
		conn, err := dial(s.hosts[service].Self, "admin")
		require.NoError(t, err)
		_, err = grpc_health_v1.NewHealthClient(conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{})
		assert.Equal(t, service != primitives.FrontendService, status.Code(err) == codes.Unavailable, "%s: %v", service, err)
		require.NoError(t, conn.Close())
	}
}

func BenchmarkEnsure(b *testing.B) {
	e := New(filepath.Join(b.TempDir(), "engine"))
	start := func(b *testing.B) {
		_, err := e.Ensure(b.Context())
		require.NoError(b, err)
	}
	b.Run("running", func(b *testing.B) {
		start(b)
		for b.Loop() {
			start(b)
		}
	})
	b.Run("stopped", func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			require.NoError(b, e.Stop(b.Context()))
			b.StartTimer()
			start(b)
		}
	})
	require.NoError(b, e.Stop(b.Context()))
}
