package metrics

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/exporter-toolkit/web"
	"golang.org/x/crypto/bcrypt"
)

const (
	maxScrapesInFlight = 8
	// shutdownGrace is how long a scrape or the last push may hold up our exit.
	shutdownGrace = 3 * time.Second
)

// Server answers /metrics and /healthz from a Store.
type Server struct {
	listener  net.Listener
	http      *http.Server
	routes    *http.ServeMux
	webConfig string
	log       *slog.Logger
}

// Listen checks webConfig, an exporter-toolkit file or "", and binds address.
// The server's own errors go to notice.
func Listen(store *Store, address, webConfig string, notice func(string)) (*Server, error) {
	if err := web.Validate(webConfig); err != nil {
		return nil, fmt.Errorf("web config %s: %s", webConfig, explainWebConfig(err))
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	log := slog.NewTextHandler(noticeWriter(notice), &slog.HandlerOptions{Level: slog.LevelWarn})
	routes := store.handler()
	return &Server{listener: listener, routes: routes, webConfig: webConfig, log: slog.New(log), http: &http.Server{
		Handler:           routes,
		ReadHeaderTimeout: 5 * time.Second,
		ReadTimeout:       10 * time.Second,
		WriteTimeout:      30 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    32 << 10,
		ErrorLog:          slog.NewLogLogger(log, slog.LevelWarn),
	}}, nil
}

func explainWebConfig(err error) string {
	if errors.Is(err, bcrypt.ErrHashTooShort) || errors.As(err, new(bcrypt.InvalidHashPrefixError)) {
		return "a password in basic_auth_users is not a bcrypt hash: give what htpasswd -nBC 10 USER prints after the colon"
	}
	return strings.Join(strings.Fields(err.Error()), " ")
}

// Handle adds a route, which the web config covers too.
func (s *Server) Handle(pattern string, handler http.Handler) { s.routes.Handle(pattern, handler) }

// Addr is the address that was bound.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// Run serves until ctx ends, lets the scrapes in progress finish and releases
// the address.
func (s *Server) Run(ctx context.Context) error {
	defer s.listener.Close() //nolint:errcheck // Serve has closed it, unless it failed to start.
	ended := make(chan error, 1)
	go func() { ended <- web.Serve(s.listener, s.http, &web.FlagConfig{WebConfigFile: &s.webConfig}, s.log) }()
	select {
	case err := <-ended:
		return fmt.Errorf("serve on %s: %w", s.Addr(), err)
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if err := s.http.Shutdown(grace); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return s.http.Close()
}

func (s *Store) handler() *http.ServeMux {
	s.addReader(scraper)
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(prometheus.GathererFunc(s.gather), promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapesInFlight}))
	// A response without a body must not count as an exited JVM's last scrape.
	mux.HandleFunc("HEAD /metrics", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if !s.observing() {
			http.Error(w, "starting", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, "jvmsight serves /metrics and /healthz")
	})
	return mux
}

// maxNotice bounds a message that quotes a peer.
const maxNotice = 400

// noticeWriter passes on each line of a log as a notice.
type noticeWriter func(string)

func (w noticeWriter) Write(line []byte) (int, error) {
	w(printable(strings.TrimSpace(string(line)), maxNotice))
	return len(line), nil
}
