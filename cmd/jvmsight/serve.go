package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"jvmsight/internal/diagnose"
	"jvmsight/internal/history"
	"jvmsight/internal/proc"
	"jvmsight/internal/record"
	"jvmsight/internal/units"
	"jvmsight/internal/view/metrics"
	"jvmsight/internal/view/profile"
	"jvmsight/internal/view/text"
)

const minPushInterval = 100 * time.Millisecond

var serveCommand = command{
	name:     "serve",
	summary:  "Export metrics to Prometheus, or push them over OTLP",
	operands: watchOperands,
	about: `Serves /metrics and /healthz. With --otlp-endpoint or the variable
OTEL_EXPORTER_OTLP_ENDPOINT it also pushes over OTLP/HTTP. With no target it
watches every JVM, including those that start later. With --history it also keeps
a rolling recording, which jvmsight report DIR explains.`,
	examples: `  sudo jvmsight serve
  sudo jvmsight serve --listen :10779 --web-config web.yml
  sudo jvmsight serve --history /var/lib/jvmsight
  sudo jvmsight serve --profiles
  sudo jvmsight serve --listen off --otlp-endpoint http://localhost:4318`,
	setup: setupServe,
}

// serveOptions is what the flags of serve give.
type serveOptions struct {
	listen    listenAddress
	webConfig string
	store     metrics.Config
	push      metrics.PushConfig
	history   historyOptions
	// profiles is nil without --profiles.
	profiles *profile.Handler
}

func setupServe(flags *pflag.FlagSet) func(*invocation) error {
	o := serveOptions{listen: "127.0.0.1:10779"}
	flags.Func("listen", "`ADDR` to serve on, or off (default "+string(o.listen)+")", o.listen.Set)
	flags.StringVar(&o.webConfig, "web-config", "", "exporter-toolkit `FILE` for TLS and basic auth")
	flags.Func("metric-names", "`SET`: otel or micrometer (default otel)", o.store.Names.Set)
	offerChoices(flags, "metric-names", "otel", "micrometer")
	flags.BoolVar(&o.store.RolesOnly, "no-thread-pools", false, "export roles only, no thread names")
	o.history.flags(flags)
	profiles := flags.Bool("profiles", false, fmt.Sprintf("serve CPU profiles at %s, sampled at --stack-rate or else %d Hz", profile.Route, profileStackRate))
	endpoint := flags.String("otlp-endpoint", "", "push to this OTLP/HTTP `URL`")
	var interval time.Duration
	flags.Func("otlp-interval", fmt.Sprintf("`TIME` between pushes (default %v)", metrics.DefaultPushInterval), parseTime(&interval, minPushInterval))
	w := watchFlags(flags)
	w.stackRateFlag(flags, 0)
	w.config.Events, w.config.Dropped = record.DefaultEvents(), new(atomic.Int64)
	o.store.Dropped = w.config.Dropped
	return func(in *invocation) (err error) {
		o.store.Died = func(jvm *record.JVM, s *record.Summary) { in.notice(diagnose.Obituary(jvm, &s.Period)) }
		o.push, err = metrics.ResolvePush(*endpoint, interval)
		switch {
		case err != nil:
			return usageError{err}
		case o.push.URL == "" && (o.listen == "" && o.history.dir == "" || interval != 0):
			return usagef("--listen off and --otlp-interval need somewhere to push to: add --otlp-endpoint URL")
		case o.listen == "" && o.webConfig != "":
			return usagef("--web-config is for the server, which --listen off turns off: leave one of them out")
		case o.listen == "" && *profiles:
			return usagef("--profiles is for the server, which --listen off turns off: leave one of them out")
		case *profiles:
			o.profiles = profile.NewHandler(func(pid int) (func(), error) {
				return w.observer.SampleStacks(pid, cmp.Or(w.config.StackRate, profileStackRate))
			})
		}
		if err := o.history.configure(flags, w); err != nil {
			return err
		}
		ctx, abort := context.WithCancel(context.Background())
		defer abort()
		return w.run(ctx, in, func() (output, error) { return o.openAll(in, w, abort) })
	}
}

// serveOutput is the output of serve: a store, and the goroutines that read it.
type serveOutput struct {
	*metrics.Store
	in *invocation
	// endsWithJVMs says that the run is over when its JVMs are, perhaps before
	// they are scraped.
	endsWithJVMs bool
	stop         context.CancelFunc
	readers      sync.WaitGroup
	serverErr    error
}

// openAll opens the history first, so that a second serve is told of that and not of the port.
func (o serveOptions) openAll(in *invocation, w *watch, abort func()) (output, error) {
	var kept *history.Writer
	var err error
	if o.history.dir != "" {
		kept, err = o.history.open(w)
		if err != nil {
			return nil, err
		}
	}
	out, err := o.open(in, len(w.config.PIDs) > 0, abort)
	switch {
	case err != nil && kept != nil:
		return nil, errors.Join(err, kept.Close())
	case err != nil:
		return nil, err
	case kept != nil:
		in.notice("keeping a history in " + o.history.dir)
		out = keptOutput{teeOutput{out, kept}, kept}
	}
	return teeOutput{out, text.NewEpisodeLog(w.observer.Notice)}, nil
}

// keptOutput closes a history before an output whose Close may wait for a scrape.
type keptOutput struct {
	teeOutput
	history *history.Writer
}

func (k keptOutput) Close() error { return cmp.Or(k.history.Close(), k.output.Close()) }

// open starts the server and the pusher. It calls abort if the server stops.
func (o serveOptions) open(in *invocation, endsWithJVMs bool, abort func()) (output, error) {
	o.store.Cost = ownCost
	e := &serveOutput{Store: metrics.NewStore(o.store), in: in, endsWithJVMs: endsWithJVMs}
	var pusher *metrics.Pusher
	var server *metrics.Server
	var err error
	if o.push.URL != "" {
		pusher, err = metrics.NewPusher(e.Store, o.push, in.notice)
		if err != nil {
			return nil, err
		}
	}
	if o.listen != "" {
		server, err = metrics.Listen(e.Store, string(o.listen), o.webConfig, in.notice)
		if err != nil {
			return nil, explainListen(err)
		}
	}
	out := output(e)
	if o.profiles != nil {
		server.Handle("GET "+profile.Route, o.profiles)
		out = teeOutput{e, o.profiles}
	}
	var ctx context.Context
	ctx, e.stop = context.WithCancel(context.Background())
	if pusher != nil {
		in.notice(fmt.Sprintf("pushing to %s every %v", o.push.URL, o.push.Interval))
		e.readers.Go(func() { pusher.Run(ctx) })
	}
	if server != nil {
		in.notice(fmt.Sprintf("serving /metrics on %s", server.Addr()))
		e.readers.Go(func() {
			defer abort()
			e.serverErr = server.Run(ctx)
		})
	}
	return out, nil
}

// Close delivers the last values and stops the readers.
func (e *serveOutput) Close() error {
	if e.endsWithJVMs {
		ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
		e.AwaitLastScrape(ctx, func(d time.Duration) { e.in.notice("waiting up to " + units.Duration(d) + " for a last scrape") })
		stop()
	}
	e.stop()
	e.readers.Wait()
	return e.serverErr
}

func explainListen(err error) error {
	if errors.As(err, new(*net.OpError)) {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	return err
}

func ownCost() (cpu time.Duration, residentBytes int64, err error) {
	self, err := proc.Open(os.Getpid())
	if err != nil {
		return 0, 0, err
	}
	defer self.Close()
	cpu, cpuErr := self.CPUTime()
	size, sizeErr := self.Size()
	return cpu, size.Resident, cmp.Or(cpuErr, sizeErr)
}

// listenAddress is the value of --listen: host and port, or "" for off.
type listenAddress string

func (a *listenAddress) Set(s string) error {
	s = strings.TrimSpace(s)
	if strings.EqualFold(s, "off") {
		*a = ""
		return nil
	}
	if !strings.Contains(s, ":") {
		s = "127.0.0.1:" + s
	}
	_, port, err := net.SplitHostPort(s)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return errors.New("give HOST:PORT, PORT for loopback, :PORT for every interface, or off")
	}
	*a = listenAddress(s)
	return nil
}
