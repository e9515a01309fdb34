// Package telemetry traces calls with OpenTelemetry, by its conventions for MCP and HTTP.
//
// A span names the tool and the site's host. It leaves out what the conventions would
// add that can hold an argument or a secret: URLs, resource URIs and the text of errors.
package telemetry

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// flushTime bounds how long a collector that is down delays the exit.
const flushTime = 2 * time.Second

// Tracer makes spans and exports them.
type Tracer struct {
	provider *sdktrace.TracerProvider
	spans    trace.Tracer
	giveUp   context.CancelFunc
	passOn   bool // whether sites get a traceparent
}

// FromEnvironment reads the standard OTEL_ variables. It returns nil unless they ask for traces over OTLP.
func FromEnvironment(ctx context.Context, version string, log *slog.Logger) (*Tracer, error) {
	exporters := choices("OTEL_TRACES_EXPORTER")
	wanted := slices.Contains(exporters, "otlp") || len(exporters) == 0 && setting("ENDPOINT") != ""
	if !wanted || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") {
		return nil, nil
	}
	collector, err := newCollector(log)
	if err != nil {
		return nil, err
	}
	exporter, err := otlptrace.New(ctx, collector)
	if err != nil {
		return nil, err
	}
	service, err := resource.New(ctx, resource.WithTelemetrySDK(),
		resource.WithAttributes(attribute.String("service.name", "aura-mcp"),
			attribute.String("service.version", version)), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service))
	propagators := choices("OTEL_PROPAGATORS")
	return &Tracer{provider, provider.Tracer("aura-mcp"), collector.giveUp, !slices.Contains(propagators, "none")}, nil
}

// choices reads a variable that lists names, whose case does not matter.
func choices(variable string) []string {
	return strings.Fields(strings.ReplaceAll(strings.ToLower(os.Getenv(variable)), ",", " "))
}

// Close sends the spans that are left.
func (t *Tracer) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), flushTime)
	defer cancel()
	defer t.giveUp()
	_ = t.provider.Shutdown(ctx) // the collector has logged its own failure
}
