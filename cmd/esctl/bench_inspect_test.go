package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"esctl/internal/capture"
	"esctl/internal/dev/binary"
	"esctl/internal/dev/catalogue"
	"esctl/internal/dev/testserver"
)

// BenchmarkInspectLive compares inspect with the time that the server needs to send the mappings,
// of 900 fields each and all different. The target is a ratio of at most 2 on 300 indices, for
// their alias and for the whole cluster, which should hold nothing else.
func BenchmarkInspectLive(b *testing.B) {
	server, esctl := testserver.Shared(b), binary.Build(b)
	for _, indices := range []int{30, 300} {
		b.Run(fmt.Sprintf("indices=%d", indices), func(b *testing.B) {
			c := catalogue.Marketplace(server.Prefix(b))
			c.Indices, c.Shards, c.Products = indices, 1, indices
			if err := c.Load(server); err != nil {
				b.Fatal(err)
			}
			var floors, runs, wholes []time.Duration
			for range 11 {
				floors = append(floors, timeDownload(b, server.URL+"/"+c.Alias+"/_mapping"))
				run := binary.Measure(b, esctl, "inspect", c.Alias, "--url", server.URL, "-o", "json")
				requireDiagnosis(b, run, indices)
				runs = append(runs, run.Elapsed)
				wholes = append(wholes, binary.Measure(b, esctl, "inspect", "--url", server.URL, "-o", "json").Elapsed)
			}
			slices.Sort(floors)
			slices.Sort(runs)
			slices.Sort(wholes)
			floor, took := floors[len(floors)/2].Seconds(), runs[len(runs)/2].Seconds()
			b.ReportMetric(floor, "mappings-s")
			b.ReportMetric(took, "inspect-s")
			b.ReportMetric(took/floor, "x-mappings")
			b.ReportMetric(wholes[len(wholes)/2].Seconds()/floor, "whole-x-mappings")
		})
	}
}

func timeDownload(b *testing.B, url string) time.Duration {
	client := http.Client{Transport: &http.Transport{DisableCompression: true, DisableKeepAlives: true}}
	started := time.Now()
	response, err := client.Get(url)
	if err != nil {
		b.Fatal(err)
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil || response.StatusCode != http.StatusOK {
		b.Fatal(response.Status, err)
	}
	return time.Since(started)
}

func requireDiagnosis(b *testing.B, run binary.Run, indices int) {
	if report := gjson.Parse(run.Stdout); report.Get("indices.#").Int() != int64(indices) || report.Get("findings.0.rule").Str != "mapping-explosion" {
		b.Fatalf("unexpected report: %.1000s", run.Stdout)
	}
}

// BenchmarkInspectSaved reads indices of 900 fields, none shared, from a bundle and from a capture.
// The target is under 300 MB for 5,000.
func BenchmarkInspectSaved(b *testing.B) {
	esctl := binary.Build(b)
	for _, indices := range []int{500, 5000} {
		b.Run(fmt.Sprintf("indices=%d", indices), func(b *testing.B) {
			bundle, file := writeLargeBundle(b, indices), filepath.Join(b.TempDir(), "capture.json")
			state, err := capture.Load(bundle, nil)
			if err == nil {
				err = state.Save(file)
			}
			if err != nil {
				b.Fatal(err)
			}
			for name, path := range map[string]string{"bundle": bundle, "capture": file} {
				run := binary.Measure(b, esctl, "inspect", "--from", path, "-o", "json")
				requireDiagnosis(b, run, indices)
				b.ReportMetric(run.PeakMB, name+"-MB")
				b.ReportMetric(run.Elapsed.Seconds(), name+"-s")
			}
		})
	}
}

func writeLargeBundle(b *testing.B, indices int) string {
	dir := b.TempDir()
	write := func(name, begin, end string, entry func(out io.Writer, index int)) {
		file, err := os.Create(filepath.Join(dir, name))
		if err != nil {
			b.Fatal(err)
		}
		defer file.Close()
		out := bufio.NewWriter(file)
		fmt.Fprint(out, begin)
		for index := 0; entry != nil && index < indices; index++ {
			if index > 0 {
				fmt.Fprint(out, ",")
			}
			fmt.Fprintf(out, `"products-%d":`, index)
			entry(out, index)
		}
		fmt.Fprint(out, end)
		if err := out.Flush(); err != nil {
			b.Fatal(err)
		}
	}
	same := func(text string) func(io.Writer, int) { return func(out io.Writer, _ int) { fmt.Fprint(out, text) } }
	write("version.json", `{"version":{"number":"8.19.3"}}`, "", nil)
	write("alias.json", "{", "}", same(`{"aliases":{"products":{}}}`))
	write("settings.json", "{", "}", same(`{"settings":{"index":{"number_of_shards":"2","number_of_replicas":"1"}}}`))
	write("indices_stats.json", `{"indices":{`, "}}", same(`{"primaries":{"docs":{"count":5000},"store":{"size_in_bytes":3000000}}}`))
	write("mapping.json", "{", "}", func(out io.Writer, index int) {
		fmt.Fprint(out, `{"mappings":{"properties":{"attrs":{"properties":{"color":{"type":"keyword"}`)
		for field := range 899 {
			fmt.Fprintf(out, `,"%08x_attribute_%d":{"type":"keyword"}`, uint32(index*900+field)*2654435761, field)
		}
		fmt.Fprint(out, "}}}}}")
	})
	return dir
}
