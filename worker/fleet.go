package worker

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/worker"
	"go.uber.org/zap"

	"github.com/dualring/dualring/activities"
	"github.com/dualring/dualring/workflows"
)

// Member is one worker of a fleet. It polls the shared queue for workflows and claims, and its own
// for the activities of the runs that it has.
type Member struct {
	client      client.Client
	fleet       *activities.Fleet
	activities  *activities.Activities
	close       func() error
	shared, own worker.Worker
	metrics     *prometheus.Registry
}

// Join begins to poll.
func Join(c client.Client, queue string, host activities.Host) (*Member, error) {
	m := &Member{client: c, fleet: host.Fleet, metrics: prometheus.NewRegistry()}
	m.activities, m.close = activities.New(host)
	gauges := promauto.With(m.metrics)
	m.metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	gauges.NewGauge(prometheus.GaugeOpts{Name: "dualring_slots", Help: "How many runs this worker may have."}).Set(float64(m.fleet.Slots))
	gauges.NewGaugeFunc(prometheus.GaugeOpts{Name: "dualring_runs", Help: "How many runs this worker has."},
		func() float64 { return float64(activities.Held(m.activities)) })

	m.shared = worker.New(c, queue, options())
	workflows.Register(m.shared)
	m.shared.RegisterActivity(m.activities.Claim)
	m.shared.RegisterActivity(m.activities.Recall)

	own := options()
	own.DisableWorkflowWorker = true
	own.Interceptors = []interceptor.WorkerInterceptor{&timer{log: m.fleet.Log, seconds: gauges.NewHistogramVec(prometheus.HistogramOpts{
		Name: "dualring_activity_seconds", Help: "How long activities took.", Buckets: prometheus.ExponentialBuckets(0.05, 4, 9),
	}, []string{"activity", "result"})}}
	m.own = worker.New(c, m.fleet.Queue, own)
	m.own.RegisterActivity(m.activities)
	if err := m.own.Start(); err != nil {
		return nil, errors.Join(err, m.close())
	}
	if err := m.shared.Start(); err != nil {
		m.own.Stop()
		return nil, errors.Join(err, m.close())
	}
	return m, nil
}

// Drain takes no new work, and returns once each run has finished its action and moved on, or ctx ends.
func (m *Member) Drain(ctx context.Context) error {
	m.fleet.Draining.Store(true)
	// The shared queue is polled to the end: a fleet's last worker must still move its runs' workflows on.
	for activities.Held(m.activities) > 0 && ctx.Err() == nil {
		time.Sleep(100 * time.Millisecond)
	}
	m.shared.Stop()
	m.own.Stop()
	return m.close()
}

// Handler serves /healthz, /readyz and /metrics.
func (m *Member) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.metrics, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok\n")) })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), 3*time.Second)
		defer cancel()
		if m.fleet.Draining.Load() {
			http.Error(w, "draining", http.StatusServiceUnavailable)
		} else if _, err := m.client.CheckHealth(ctx, &client.CheckHealthRequest{}); err != nil {
			http.Error(w, "the cluster cannot be reached", http.StatusServiceUnavailable)
		} else {
			_, _ = w.Write([]byte("ok\n"))
		}
	})
	return mux
}

// timer measures and logs activities.
type timer struct {
	interceptor.WorkerInterceptorBase
	seconds *prometheus.HistogramVec
	log     *zap.Logger
}

func (t *timer) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &timed{interceptor.ActivityInboundInterceptorBase{Next: next}, t}
}

type timed struct {
	interceptor.ActivityInboundInterceptorBase
	timer *timer
}

func (t *timed) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (any, error) {
	info, start := activity.GetInfo(ctx), time.Now()
	result, err := t.Next.ExecuteActivity(ctx, in)
	outcome, name := "ok", info.ActivityType.Name
	if err != nil {
		outcome = "error"
	}
	t.timer.seconds.WithLabelValues(name, outcome).Observe(time.Since(start).Seconds())
	if name != "Push" || err != nil {
		t.timer.log.Info(name, zap.String("run", info.WorkflowExecution.ID), zap.Duration("took", time.Since(start)), zap.Error(err))
	}
	return result, err
}
