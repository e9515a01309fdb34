package telemetry

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/aura-mcp/aura-mcp/internal/base/outage"
	"github.com/aura-mcp/aura-mcp/internal/base/pace"
	"github.com/aura-mcp/aura-mcp/internal/base/weburl"
	"github.com/aura-mcp/aura-mcp/internal/upstream"
)

// collector posts spans over OTLP/HTTP. The SDK's own client for that links gRPC,
// which costs every bridge 7 MB of memory, whether it traces or not.
type collector struct {
	url     string
	header  http.Header
	timeout time.Duration
	client  *http.Client
	outage  *outage.Log
	// life ends when the tracer has waited long enough at its close. The SDK would leave an upload running.
	life   context.Context
	giveUp context.CancelFunc
}

// setting reads one of the exporter's variables, of which the one for traces wins.
func setting(name string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}

// newCollector quotes no variable in its errors, as those may hold a key.
func newCollector(log *slog.Logger) (*collector, error) {
	base := strings.TrimSuffix(cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT"), "http://localhost:4318"), "/")
	c := &collector{

		url:    cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"), base+"/v1/traces"),
		header: http.Header{"Content-Type": {"application/x-protobuf"}},
		outage: outage.New(log, "traces cannot be sent, and are dropped", "traces are being sent again"),
	}
	if _, err := url.Parse(c.url); err != nil || !weburl.IsURL(c.url) {
		return nil, errors.New("OTEL_EXPORTER_OTLP_ENDPOINT must be a URL such as http://127.0.0.1:4318")
	}
	if strings.EqualFold(setting("PROTOCOL"), "grpc") {
		return nil, errors.New("OTEL_EXPORTER_OTLP_PROTOCOL is grpc; set it to http/protobuf, and use the collector's HTTP port")
	}
	for pair := range strings.FieldsFuncSeq(setting("HEADERS"), func(r rune) bool { return r == ',' }) {
		name, value, ok := strings.Cut(pair, "=")
		value, err := url.PathUnescape(strings.TrimSpace(value))
		if !ok || err != nil {
			return nil, errors.New("OTEL_EXPORTER_OTLP_HEADERS must be NAME=VALUE,NAME=VALUE, with each value URL-encoded")
		}
		c.header.Add(strings.TrimSpace(name), value)
	}
	milliseconds, err := strconv.Atoi(cmp.Or(setting("TIMEOUT"), "10000"))
	c.timeout = time.Duration(milliseconds) * time.Millisecond
	if milliseconds == 0 { // which means no limit
		c.timeout = math.MaxInt64
	}
	if err != nil || milliseconds < 0 {
		return nil, errors.New("OTEL_EXPORTER_OTLP_TIMEOUT must be a number of milliseconds")
	}
	web, err := upstream.NewClient(upstream.Options{CA: setting("CERTIFICATE"),
		Cert: setting("CLIENT_CERTIFICATE"), Key: setting("CLIENT_KEY")})
	if err != nil {
		return nil, fmt.Errorf("the certificates for OTLP cannot be used: %w", err)
	}
	c.client = &http.Client{
		Transport:     web.Transport(),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }, // the headers may hold a key
	}
	c.life, c.giveUp = context.WithCancel(context.Background())
	return c, nil
}

func (c *collector) Start(context.Context) error { return nil }

func (c *collector) Stop(context.Context) error {
	c.client.CloseIdleConnections()
	return nil
}

// UploadTraces tries until the timeout. It returns no failure of the collector's, which the SDK would log for each batch.
func (c *collector) UploadTraces(ctx context.Context, spans []*tracepb.ResourceSpans) error {
	body, err := proto.Marshal(&tracepb.TracesData{ResourceSpans: spans}) // the same bytes as ExportTraceServiceRequest
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()
	for wait := 250 * time.Millisecond; ; wait *= 2 {
		reply, err := c.post(ctx, body)
		c.outage.Report(err)
		if reply != nil && !slices.Contains([]int{429, 502, 503, 504}, reply.Status) {
			return nil
		}
		if reply != nil {
			asked, _ := reply.RetryAfter()
			wait = max(wait, asked)
		}
		if pace.Sleep(ctx, wait) != nil {
			return nil
		}
	}
}

// post returns a reply, with no body, whenever one came.
func (c *collector) post(ctx context.Context, body []byte) (*upstream.Reply, error) {
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body)) // the URL has been checked
	request.Header = c.header
	response, err := c.client.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // without the URL
	}
	defer func() { _ = response.Body.Close() }()
	_, _ = io.CopyN(io.Discard, response.Body, 4<<10) // so that the connection is kept
	reply := &upstream.Reply{Status: response.StatusCode, Header: response.Header}
	if reply.Status/100 != 2 {
		return reply, fmt.Errorf("the collector answered %s", response.Status)
	}
	return reply, nil
}
