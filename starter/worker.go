package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/uuid"
	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/dualring/dualring/activities"
	"github.com/dualring/dualring/config"
	"github.com/dualring/dualring/internal/cast"
	"github.com/dualring/dualring/internal/cluster"
	"github.com/dualring/dualring/internal/proc"
	"github.com/dualring/dualring/internal/record"
	"github.com/dualring/dualring/worker"
)

type workerOptions struct {
	queue, config, listen string
	slots                 int
	drain                 time.Duration
}

func (a *app) workerCommand() *cobra.Command {
	var o workerOptions
	cmd := &cobra.Command{
		Use: "worker", Short: "Take runs from a Temporal cluster, as one of a fleet", Args: cobra.NoArgs,
		Long: `Worker carries out runs that were started with --fleet, using its own agents, keys and sandbox, on
the repositories that its settings list under fleet.repositories. On SIGTERM it finishes the turns
in flight, and its runs move to other workers.`,
		Example: "  TEMPORAL_ADDRESS=temporal.example.com:7233 dualring worker --slots 4 --listen :9090",
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.serveFleet(cmd.Context(), o) },
	}
	f := cmd.Flags()
	f.StringVar(&o.queue, "queue", record.FleetQueue, "the fleet's task queue")
	f.StringVar(&o.config, "config", "", "a settings file that wins over the user's and each repository's")
	f.StringVar(&o.listen, "listen", "", "serve /healthz, /readyz and /metrics at this address")
	f.IntVar(&o.slots, "slots", 2, "how many runs to work on at once")
	f.DurationVar(&o.drain, "drain", time.Hour, "how long to wait on SIGTERM for the turns in flight")
	return cmd
}

func (o workerOptions) check() error {
	settings, err := config.Load(config.Layers{Explicit: o.config})
	switch {
	case err != nil:
		return err
	case o.slots < 1:
		return errors.New("--slots must be at least 1")
	case len(settings.Fleet.Repositories) == 0:
		return fmt.Errorf("a worker runs a repository's code with its own keys, so it must be told which to trust: list their URLs under \"fleet: {repositories: […]}\" in %s", cmp.Or(o.config, config.UserFile()))
	}
	_, err = cast.Fill(settings, os.Environ())
	return cmp.Or(err, requireSandbox(settings))
}

func (a *app) serveFleet(ctx context.Context, o workerOptions) error {
	if err := o.check(); err != nil {
		return err
	}
	store := record.Store{Home: filepath.Join(a.store.Home, "worker"), Outer: a.store.Home}
	name, unlock, err := occupy(store)
	if err != nil {
		return err
	}
	defer unlock()
	supervisor, err := proc.StartSupervisor(filepath.Join(store.Home, record.WritersLock))
	if err != nil {
		return err
	}
	defer func() { _ = supervisor.Close() }()
	if err := cmp.Or(supervisor.Ready(ctx), store.RemoveRuns()); err != nil {
		return err
	}
	log := zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(zap.NewProductionEncoderConfig()), zapcore.Lock(a.Err), zap.InfoLevel))
	connection, err := cluster.Connect(ctx, a.engine(), log.WithOptions(zap.IncreaseLevel(zap.WarnLevel)), func(error) {})
	if err != nil {
		return err
	}
	defer connection.Close()
	var listener net.Listener
	if o.listen != "" {
		if listener, err = net.Listen("tcp", o.listen); err != nil {
			return fmt.Errorf("--listen: %w", err)
		}
		defer func() { _ = listener.Close() }()
	}
	member, err := worker.Join(connection.Client, o.queue, activities.Host{
		Store: store, Proc: supervisor, Env: os.Environ(), Ready: supervisor.Ready,
		Fleet: &activities.Fleet{Queue: o.queue + "-" + name, Slots: o.slots, Config: o.config, Log: log},
	})
	if err != nil {
		return err
	}
	if listener != nil {
		go func() { _ = (&http.Server{Handler: member.Handler(), ReadHeaderTimeout: time.Minute}).Serve(listener) }()
	}
	log.Info("taking runs", zap.String("queue", o.queue), zap.String("host", name), zap.Int("slots", o.slots))
	<-ctx.Done()
	log.Info("draining")
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), o.drain)
	defer cancel()
	return member.Drain(draining)
}

// occupy makes this the only worker in its state directory, and returns the host's name. The name
// outlasts a restart, so that runs which were here learn at once that they must be claimed again.
func occupy(store record.Store) (name string, unlock func(), err error) {
	if err := os.MkdirAll(store.Home, 0o700); err != nil {
		return "", nil, err
	}
	lock := flock.New(filepath.Join(store.Home, "lock"))
	if locked, err := lock.TryLock(); !locked {
		return "", nil, cmp.Or(err, fmt.Errorf("another worker uses %s: give each its own DUALRING_HOME", store.Outer))
	}
	path := filepath.Join(store.Home, "host.json")
	if record.ReadJSON(path, &name) != nil {
		name = uuid.NewString()
		err = record.WriteJSON(path, name)
	}
	return name, func() { _ = lock.Close() }, err
}
