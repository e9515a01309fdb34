package testkit

import (
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"time"
)

// PeakMemory runs a benchmark's loop, and reports the most that the process held meanwhile.
func PeakMemory(b *testing.B, work func()) {
	debug.FreeOSMemory()
	stop := make(chan struct{})
	peak := make(chan uint64)
	go func() {
		samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
		for most := uint64(0); ; {
			metrics.Read(samples)
			most = max(most, samples[0].Value.Uint64()-samples[1].Value.Uint64())
			select {
			case <-stop:
				peak <- most
				return
			case <-time.After(5 * time.Millisecond):
			}
		}
	}()
	for b.Loop() {
		work()
	}
	close(stop)
	b.ReportMetric(float64(<-peak>>20), "peak-MiB")
}
