package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	sqliteplugin "go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/common/searchattribute/sadefs"
	"go.temporal.io/server/schema/sqlite"
	"go.temporal.io/server/temporal"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/protobuf/types/known/durationpb"
)

const (
	namespace   = "default"
	clusterName = "active"
	retention   = 365 * 24 * time.Hour
)

// services leaves out the system worker, which runs only schedules and batch jobs, and slows both start and stop.
var services = []primitives.ServiceName{primitives.FrontendService, primitives.HistoryService, primitives.MatchingService}

var searchAttributes = map[string]enumspb.IndexedValueType{
	"DualringRepo":    enumspb.INDEXED_VALUE_TYPE_KEYWORD,
	"DualringPhase":   enumspb.INDEXED_VALUE_TYPE_KEYWORD,
	"DualringOutcome": enumspb.INDEXED_VALUE_TYPE_KEYWORD,
}

// listSearchAttributes answers a call that the UI makes on every page. The server's own handler asks
// its frontend with no token, and is refused. This runs after the authorizer.
func listSearchAttributes(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
	if _, ok := request.(*operatorservice.ListSearchAttributesRequest); !ok {
		return next(ctx, request)
	}
	system := sadefs.System()
	maps.Copy(system, sadefs.Predefined())
	return &operatorservice.ListSearchAttributesResponse{CustomAttributes: searchAttributes, SystemAttributes: system}, nil
}

// tuning replaces defaults that suit a large cluster.
var tuning = dynamicconfig.StaticClient{
	// By default each hop of a task waits up to 50 ms.
	dynamicconfig.TransferProcessorMaxPollRPS.Key():   1000,
	dynamicconfig.VisibilityProcessorMaxPollRPS.Key(): 1000,
	// A margin for skew between clocks, which adds a second to every timer. There is one clock here.
	dynamicconfig.TimerProcessorMaxTimeShift.Key():                   10 * time.Millisecond,
	dynamicconfig.MatchingNumTaskqueueReadPartitions.Key():           1,
	dynamicconfig.MatchingNumTaskqueueWritePartitions.Key():          1,
	dynamicconfig.FrontendMaxNamespaceVisibilityRPSPerInstance.Key(): 1000,
	// By default these grow to hundreds of megabytes, mostly with runs that have ended.
	dynamicconfig.EventsHostLevelCacheMaxSizeBytes.Key(): 512 << 10,
	dynamicconfig.HistoryCacheHostLevelMaxSize.Key():     2048,
	dynamicconfig.XDCCacheMaxSizeBytes.Key():             64 << 10,
	// By default there are two thousand workers, whose stacks every collection must scan.
	dynamicconfig.TransferProcessorSchedulerWorkerCount.Key():               64,
	dynamicconfig.TimerProcessorSchedulerWorkerCount.Key():                  16,
	dynamicconfig.MemoryTimerProcessorSchedulerWorkerCount.Key():            4,
	dynamicconfig.VisibilityProcessorSchedulerWorkerCount.Key():             4,
	dynamicconfig.ReplicationProcessorSchedulerWorkerCount.Key():            1,
	dynamicconfig.ReplicationLowPriorityProcessorSchedulerWorkerCount.Key(): 1,
	// Nothing here reads these, and they keep thousands of samples.
	dynamicconfig.PersistenceHealthSignalAggregationEnabled.Key(): false,
	dynamicconfig.HistoryHealthSignalMetricsEnabled.Key():         false,
	dynamicconfig.EnableParentClosePolicyWorker.Key():             false,
	dynamicconfig.EnableServerVersionCheck.Key():                  false,
}

// server is a healthy Temporal server.
type server struct {
	temporal temporal.Server
	hosts    map[primitives.ServiceName]static.Hosts
	address  string
	// reader is a connection to the frontend that can only read.
	reader *grpc.ClientConn
}

func startServer(ctx context.Context, database string, access access) (*server, error) {
	store := &config.SQL{
		PluginName:   sqliteplugin.PluginName,
		DatabaseName: uriPath(database),
		ConnectAttributes: map[string]string{
			"mode": "rw", "journal_mode": "wal", "synchronous": "FULL", "busy_timeout": "10000",
		},
	}
	if err := createNamespace(store); err != nil {
		return nil, err
	}
	cfg, hosts, err := serverConfig(ctx, store)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, service := range services {
		names = append(names, string(service))
	}
	s := &server{hosts: hosts, address: cfg.PublicClient.HostPort}
	s.temporal, err = temporal.NewServer(
		temporal.WithConfig(cfg),
		temporal.ForServices(names),
		// Gossip would spend a minute after each restart looking for the last engine.
		temporal.WithStaticHosts(hosts),
		temporal.WithDynamicConfigClient(tuning),
		temporal.WithLogger(errorLog()),
		temporal.WithAuthorizer(authorization.NewDefaultAuthorizer()),
		temporal.WithClaimMapper(func(*config.Config) authorization.ClaimMapper { return access }),
		temporal.WithChainedFrontendGrpcInterceptors(listSearchAttributes),
		temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
	)
	if err != nil {
		return nil, fmt.Errorf("setting up the Temporal server: %w", err)
	}
	if s.reader, err = dial(s.address, access.Reader); err != nil {
		return nil, err
	}
	if err = s.temporal.Start(); err == nil {
		err = s.awaitHealth(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting the Temporal server: %w", err), s.stop())
	}
	return s, nil
}

func (s *server) stop() error { return errors.Join(s.reader.Close(), s.temporal.Stop()) }

func (s *server) awaitHealth(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	request := &grpc_health_v1.HealthCheckRequest{Service: workflowservice.WorkflowService_ServiceDesc.ServiceName}
	// The health service's Watch is closed to readers. The first or second Check succeeds.
	for {
		reply, err := grpc_health_v1.NewHealthClient(s.reader).Check(ctx, request, grpc.WaitForReady(true))
		if err != nil || reply.GetStatus() == grpc_health_v1.HealthCheckResponse_SERVING {
			return err
		}
		time.Sleep(time.Millisecond)
	}
}

// errorLog writes errors to standard error, one a line, so that the end of the log tells why a start failed.
func errorLog() log.Logger {
	encoder := zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig())
	return log.NewZapLogger(zap.New(zapcore.NewCore(encoder, zapcore.Lock(os.Stderr), zap.ErrorLevel)))
}

// createNamespace does nothing to a database that has the namespace.
func createNamespace(store *config.SQL) error {
	ns, err := sqlite.NewNamespaceConfig(clusterName, namespace, false, searchAttributes)
	if err != nil {
		return err
	}
	ns.Detail.Config.Retention = durationpb.New(retention)
	return sqlite.CreateNamespaces(store, ns)
}

func serverConfig(ctx context.Context, store *config.SQL) (*config.Config, map[primitives.ServiceName]static.Hosts, error) {
	internode, err := internodeTLS()
	if err != nil {
		return nil, nil, err
	}
	hosts := map[primitives.ServiceName]static.Hosts{}
	listeners := map[string]config.Service{}
	for _, service := range services {
		listener, port, err := listen(ctx, 0)
		if err != nil {
			return nil, nil, err
		}
		defer listener.Close() // Held until all are chosen, so that they differ.
		hosts[service] = static.SingleLocalHost(address(port))
		listeners[string(service)] = config.Service{RPC: config.RPC{GRPCPort: port, BindOnIP: loopback}}
	}
	frontend := hosts[primitives.FrontendService].Self
	// The server wants an address even for a service that it does not run.
	hosts[primitives.WorkerService] = static.SingleLocalHost(frontend)
	return &config.Config{
		Global: config.Global{
			Membership: config.Membership{BroadcastAddress: loopback},
			TLS:        config.RootTLS{Internode: internode},
		},
		Persistence: config.Persistence{
			DefaultStore: sqliteplugin.PluginName, VisibilityStore: sqliteplugin.PluginName, NumHistoryShards: 1,
			DataStores: map[string]config.DataStore{sqliteplugin.PluginName: {SQL: store}},
		},
		ClusterMetadata: &cluster.Config{
			FailoverVersionIncrement: 10, MasterClusterName: clusterName, CurrentClusterName: clusterName,
			ClusterInformation: map[string]cluster.ClusterInformation{
				clusterName: {Enabled: true, InitialFailoverVersion: 1, RPCAddress: frontend},
			},
		},
		DCRedirectionPolicy: config.DCRedirectionPolicy{Policy: "noop"},
		Services:            listeners,
		PublicClient:        config.PublicClient{HostPort: frontend},
	}, hosts, nil
}

func dial(address, token string) (*grpc.ClientConn, error) {
	const maxHistoryPage = 64 << 20
	return grpc.NewClient("passthrough:///"+address,
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithPerRPCCredentials(bearer(token)),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxHistoryPage)))
}

// bearer sends a token with each call.
type bearer string

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + string(b)}, nil
}

func (bearer) RequireTransportSecurity() bool { return false }
