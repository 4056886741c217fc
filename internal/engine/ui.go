package engine

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"
	"github.com/temporalio/ui-server/v2/server/api"
	"github.com/temporalio/ui-server/v2/server/config"
	"github.com/temporalio/ui-server/v2/server/route"
	"github.com/temporalio/ui-server/v2/ui"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
)

// newUI assembles the Web UI from its parts, because the stock server can be given no token and checks no Host.
func newUI(reader *grpc.ClientConn, access access, visited func()) (*http.Server, error) {
	settings, err := config.NewConfigProviderWithRefresh(&config.Config{
		EnableUI: true, DefaultNamespace: namespace, DisableNewsFetch: true,
		DisableWriteActions: true, StartWorkflowDisabled: true, BatchActionsDisabled: true,
	})
	if err != nil {
		return nil, err
	}
	assets, err := ui.Assets()
	if err != nil {
		return nil, err
	}
	if assets, err = fs.Sub(assets, "local"); err != nil {
		return nil, err
	}
	router := echo.New()
	router.Use(middleware.Recover(), middleware.Secure())
	v1 := router.Group("/api/v1")
	v1.GET("/settings", api.GetSettings(settings))
	v1.GET("/ui-extensions", api.GetUIExtensions(settings, nil))
	v1.GET(api.WorkflowRawHistoryUrl, api.WorkflowRawHistoryHandler(workflowservice.NewWorkflowServiceClient(reader)))
	v1.Any("/*", api.TemporalAPIHandler(settings, nil, reader), route.DisableWriteMiddleware(settings))
	route.SetRenderRoute(router, "/")
	if err := route.SetUIRoutes(router, "", assets, settings); err != nil {
		return nil, err
	}
	return &http.Server{
		Handler:           http.NewCrossOriginProtection().Handler(admitReaders(access, visited, router)),
		ReadHeaderTimeout: time.Minute,
	}, nil
}

// admitReaders trades ?token= for a cookie, and turns away whoever has neither.
func admitReaders(access access, visited func(), next http.Handler) http.Handler {
	// Browsers share cookies between ports, and each state directory has an engine of its own.
	cookieName := fmt.Sprintf("dualring_%d", access.UIPort)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Any other name is a page that has pointed its own domain at loopback.
		if host := (&url.URL{Host: r.Host}).Hostname(); host != loopback && host != "localhost" {
			http.Error(w, "The engine answers only as "+loopback+" or localhost.", http.StatusForbidden)
			return
		}
		if query := r.URL.Query(); sameToken(query.Get("token"), access.Reader) {
			// Lax, or a link from a saved report would arrive without the cookie that it had just set.
			http.SetCookie(w, &http.Cookie{
				Name: cookieName, Value: access.Reader, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode,
			})
			query.Del("token")
			target := "/" + strings.TrimLeft(r.URL.EscapedPath(), "/")
			if len(query) > 0 {
				target += "?" + query.Encode()
			}
			http.Redirect(w, r, target, http.StatusSeeOther)
			return
		}
		if cookie, err := r.Cookie(cookieName); err != nil || !sameToken(cookie.Value, access.Reader) {
			http.Error(w, "Open the address that `dualring ui` prints: it carries the token.", http.StatusUnauthorized)
			return
		}
		visited()
		r.Header.Del("Authorization")
		next.ServeHTTP(w, r)
	})
}
