package capture

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"

	"esctl/internal/stored"

	"github.com/tidwall/gjson"

	"esctl/internal/cluster"
	"esctl/internal/engine"
	"esctl/internal/input"
	"esctl/internal/words"
)

// bundleFiles are where support-diagnostics and esdiag put each part, the best first.
func bundleFiles(part stored.Part) []string {
	return map[stored.Part][]string{
		stored.PartSettings:           {"settings.json"},
		stored.PartMappings:           {"mapping.json"},
		stored.PartAliases:            {"alias.json"},
		stored.PartDataStreams:        {"commercial/data_stream.json", "data_stream.json"},
		stored.PartIndexStats:         {"indices_stats.json"},
		stored.PartShards:             {"indices.json", "shards.json"}, // both are _cat/shards
		stored.PartNodes:              {"nodes_stats.json"},
		stored.PartClusterSettings:    {"cluster_settings_defaults.json", "cluster_settings.json"},
		stored.PartIndexTemplates:     {"index_templates.json"},
		stored.PartComponentTemplates: {"component_templates.json"},
		stored.PartLegacyTemplates:    {"templates.json"},
		stored.PartNodeInfo:           {"nodes.json"},
		stored.PartHealth:             {"cluster_health.json"},
		stored.PartTasks:              {"tasks.json"},
		stored.PartPendingTasks:       {"cluster_pending_tasks.json", "pending_tasks.json"},
		stored.PartHealthReport:       {"internal_health.json", "health_report.json"},
		stored.PartLifecycle:          {"commercial/ilm_explain.json", "commercial/ilm_explain_only_errors.json", "ilm_explain.json"},
		stored.PartRunningSnapshots:   {"snapshot.json"},
		stored.PartSnapshotPolicies:   {"commercial/slm_policies.json", "slm_policies.json"},
		PartAllocation:                {"allocation_explain.json", "allocation_explain_disk.json"},
	}[part]
}

// readZip reads a bundle in place. Nothing is unpacked to disk.
func readZip(r io.Reader) (*Capture, error) {
	file, ok := r.(*os.File)
	if !ok {
		return nil, errors.New("a zip cannot be piped; give its path")
	}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(file, info.Size())
	if err != nil {
		return nil, err
	}
	return readBundle(archive)
}

func readBundle(files fs.FS) (*Capture, error) {
	files, err := bundleRoot(files)
	if err != nil {
		return nil, err
	}
	var root cluster.Root
	if err := readBundleFile(files, "version.json", func(r io.Reader) error { return decode(r, &root) }); err != nil {
		return nil, err
	}
	s := &state{}
	if s.Cluster, err = root.Info(); err != nil {
		return nil, fmt.Errorf("version.json: %w", err)
	}
	s.Taken = collectionTime(files)
	s.Now.Parts = activityParts(s.Cluster.Engine)
	s.Now.Parts = slices.DeleteFunc(s.Now.Parts, s.neverBundled)
	for _, part := range slices.DeleteFunc(slices.Concat(stateParts, templateParts, s.Now.Parts, []stored.Part{PartAllocation}), s.neverBundled) {
		if err := s.readBundlePart(files, part); err != nil {
			return nil, err
		}
	}
	c, err := s.assemble()
	if err != nil {
		return nil, err
	}
	if len(c.toExplain()) == 0 { // the call fails when every shard has a node
		c.Gaps = slices.DeleteFunc(c.Gaps, func(gap Gap) bool { return gap.Part == PartAllocation })
	}
	c.Now.dropValues()
	return c, nil
}

// neverBundled reports whether the tools collect no such part from this engine, so that its absence is no gap.
func (s *state) neverBundled(part stored.Part) bool {
	e := s.Cluster.Engine
	switch part {
	case stored.PartRunningSnapshots:
		return !e.Since(engine.Elasticsearch, 7, 15)
	case stored.PartLifecycle:
		return !e.Since(engine.Elasticsearch, 6, 6)
	case stored.PartDataStreams:
		return e.Name == engine.Elasticsearch && !e.Since(engine.Elasticsearch, 7, 9)
	case stored.PartIndexTemplates, stored.PartComponentTemplates:
		return e.Name == engine.Elasticsearch && !e.Since(engine.Elasticsearch, 7, 8)
	}
	return false
}

// bundleRoot finds the folder with version.json, at the top or up to two levels down.
func bundleRoot(files fs.FS) (fs.FS, error) {
	for _, pattern := range []string{"version.json", "*/version.json", "*/*/version.json"} {
		found, _ := fs.Glob(files, pattern) // the patterns are well formed
		if len(found) == 1 {
			return fs.Sub(files, path.Dir(found[0]))
		}
		if len(found) > 1 {
			return nil, fmt.Errorf("it holds several bundles (%s); name the folder of one", words.List(found, 2))
		}
	}
	return nil, errors.New("it has no version.json, so it is not a support-diagnostics or esdiag bundle")
}

func collectionTime(files fs.FS) time.Time {
	var manifest struct {
		Taken time.Time `json:"timestamp"`
	}
	// Older bundles have no manifest, and the time is only shown.
	_ = readBundleFile(files, "diagnostic_manifest.json", func(r io.Reader) error { return decode(r, &manifest) })
	return manifest.Taken.UTC().Truncate(time.Second)
}

// absent is a file that the bundle lacks, or that holds an error in place of the reply.
type absent string

func (a absent) Error() string { return string(a) }

func (s *state) readBundlePart(files fs.FS, part stored.Part) error {
	var first absent
	for _, name := range bundleFiles(part) {
		err := readBundleFile(files, name, s.reader(part))
		reason, ok := errors.AsType[absent](err)
		if !ok && err != nil && (slices.Contains(s.Now.Parts, part) || part == PartAllocation) {
			reason, ok = absent(err.Error()), true // the rest of the bundle is still worth having
		}
		if !ok {
			return err
		}
		first = cmp.Or(first, reason)
	}
	s.Gaps = append(s.Gaps, Gap{Part: part, Reason: string(first)})
	return nil
}

func readBundleFile(files fs.FS, name string, read func(io.Reader) error) error {
	info, err := fs.Stat(files, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return absent("the bundle has no " + name)
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file", name)
	case info.Size() > maxFileBytes: // archive/zip holds a file to the size it declares
		return fmt.Errorf("%s unpacks to %s, more than the limit of %s", name, words.Bytes(info.Size()), words.Bytes(maxFileBytes))
	}
	file, err := files.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()

	text := bufio.NewReaderSize(input.Text(file), 64<<10)
	if whole, err := text.Peek(text.Size()); errors.Is(err, io.EOF) {
		if reason := failedCall(bytes.TrimSpace(whole)); reason != "" {
			return absent(fmt.Sprintf("%s holds no reply: %.200s", name, reason))
		}
	}
	if err := read(text); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// failedCall is the error that a short file holds in place of a reply, or "".
func failedCall(text []byte) string {
	if len(text) == 0 {
		return "it is empty"
	}
	if text[0] != '{' && text[0] != '[' {
		line, _, _ := bytes.Cut(text, []byte("\n"))
		return string(line)
	}
	// An index can be named "error", but its entry is an object with none of these keys.
	for _, key := range []string{"error.reason", "error.type", "error", "message", "Message"} {
		if value := gjson.GetBytes(text, key); value.Type == gjson.String {
			return value.Str
		}
	}
	return ""
}
