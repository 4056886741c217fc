// Package cluster connects to Temporal: the embedded engine, or the cluster that TEMPORAL_* selects.
package cluster

import (
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
)

// Endpoint says how to reach a live engine.
type Endpoint = struct {
	Address, Namespace, Token, UIURL string
	PID                              int
}

// Engine is the embedded server. It is an interface so that only main links the server.
type Engine interface {
	Serve(ctx context.Context) error
	Ensure(ctx context.Context) (Endpoint, error)
	Hold() (release func(), err error)
	Status() (endpoint Endpoint, running bool, err error)
	Stop(ctx context.Context) error
}

// Outside is the address of the cluster that the environment selects, or "" for the embedded engine.
// A profile file alone selects nothing: people keep those for other work.
func Outside() (string, error) {
	if os.Getenv("TEMPORAL_ADDRESS") == "" && os.Getenv("TEMPORAL_PROFILE") == "" {
		return "", nil
	}
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return "", fmt.Errorf("the TEMPORAL_ settings are wrong: %w", err)
	}
	if options.HostPort == "" {
		return client.DefaultHostPort, nil
	}
	return options.HostPort, nil
}

// Connection is a client, and where it leads.
type Connection struct {
	client.Client
	Namespace string
	// UIURL is "" for an outside cluster.
	UIURL   string
	release func()
}

// Close closes the client, and lets the engine idle.
func (c *Connection) Close() {
	c.Client.Close()
	c.release()
}

// Embedded reports whether the connection is to this state directory's engine.
func (c *Connection) Embedded() bool { return c.UIURL != "" }

// Connect reaches the cluster, starting the engine if need be. lost hears why the engine could not be brought back.
func Connect(ctx context.Context, engine Engine, log *zap.Logger, lost func(error)) (*Connection, error) {
	address, err := Outside()
	if err != nil {
		return nil, err
	}
	if address == "" {
		return connectEmbedded(ctx, engine, log, lost)
	}
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return nil, err
	}
	if options.Namespace == "" {
		options.Namespace = client.DefaultNamespace
	}
	c, err := dial(ctx, options, log)
	if err == nil {
		if _, err = c.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: options.Namespace}); err != nil {
			c.Close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the Temporal cluster at %s: %w\nCheck the TEMPORAL_ settings, or unset TEMPORAL_ADDRESS to use the embedded engine", address, err)
	}
	return &Connection{Client: c, Namespace: options.Namespace, release: func() {}}, nil
}

func connectEmbedded(ctx context.Context, engine Engine, log *zap.Logger, lost func(error)) (*Connection, error) {
	release, err := engine.Hold()
	if err != nil {
		return nil, err
	}
	endpoint, err := engine.Ensure(ctx)
	if err != nil {
		release()
		return nil, err
	}
	// Each reconnection asks for the engine again, which brings back one that died, on any port.
	redial := func(ctx context.Context, _ string) (net.Conn, error) {
		live, err := engine.Ensure(ctx)
		if err != nil {
			lost(err)
			return nil, err
		}
		lost(nil)
		return (&net.Dialer{}).DialContext(ctx, "tcp", live.Address)
	}
	c, err := dial(ctx, client.Options{
		HostPort: "passthrough:///" + endpoint.Address, Namespace: endpoint.Namespace,
		Credentials: client.NewAPIKeyStaticCredentials(endpoint.Token),
		ConnectionOptions: client.ConnectionOptions{
			TLSDisabled: true, GetSystemInfoTimeout: time.Minute, GrpcCompression: &client.GrpcCompressionNone{},
			DialOptions: []grpc.DialOption{
				grpc.WithContextDialer(redial),
				grpc.WithConnectParams(grpc.ConnectParams{
					Backoff:           backoff.Config{BaseDelay: 20 * time.Millisecond, Multiplier: 2, MaxDelay: time.Second},
					MinConnectTimeout: time.Minute,
				}),
			},
		},
	}, log)
	if err != nil {
		release()
		return nil, fmt.Errorf("cannot reach the engine: %w", err)
	}
	return &Connection{Client: c, Namespace: endpoint.Namespace, UIURL: endpoint.UIURL, release: release}, nil
}

func dial(ctx context.Context, options client.Options, log *zap.Logger) (client.Client, error) {
	options.Logger, options.DisableWorkerEnvironmentInfo = sdkLogger{log.Sugar()}, true
	return client.DialContext(ctx, options)
}

type sdkLogger struct{ log *zap.SugaredLogger }

func (l sdkLogger) Debug(message string, pairs ...any) { l.log.Debugw(message, pairs...) }
func (l sdkLogger) Info(message string, pairs ...any)  { l.log.Infow(message, pairs...) }
func (l sdkLogger) Warn(message string, pairs ...any)  { l.log.Warnw(message, pairs...) }
func (l sdkLogger) Error(message string, pairs ...any) { l.log.Errorw(message, pairs...) }

// HasAttributes reports whether workflows here may carry the named search attributes.
func (c *Connection) HasAttributes(ctx context.Context, names ...string) bool {
	if c.Embedded() {
		return true
	}
	listed, err := c.OperatorService().ListSearchAttributes(ctx, &operatorservice.ListSearchAttributesRequest{Namespace: c.Namespace})
	return err == nil && !slices.ContainsFunc(names, func(name string) bool {
		return listed.GetCustomAttributes()[name] != enums.INDEXED_VALUE_TYPE_KEYWORD
	})
}
