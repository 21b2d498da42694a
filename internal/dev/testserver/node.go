package testserver

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"gopkg.in/yaml.v3"
)

// Node is one server process.
type Node struct {
	Server
	Name string

	release   Release
	installed installation
	dir       string
	process   *exec.Cmd
	exited    chan struct{}
}

// files are contents by their paths in a node's config folder.
type files map[string][]byte

// Stock JVM options that write logs into the installation, where the server may not.
var jvmLogOption = regexp.MustCompile(`(?m)^.*(Xlog|ErrorFile|HeapDump).*$`)

func (n *Node) configure(settings Settings, extra files, options Options) error {
	config := filepath.Join(n.dir, "config")
	if err := os.CopyFS(config, os.DirFS(filepath.Join(n.installed.home, "config"))); err != nil {
		return err
	}
	jvm, err := os.ReadFile(filepath.Join(config, "jvm.options"))
	if err != nil {
		return err
	}
	jvm = fmt.Appendf(jvmLogOption.ReplaceAll(jvm, nil), "\n-Xms%[1]s\n-Xmx%[1]s\n-XX:-AlwaysPreTouch\n", cmp.Or(options.Heap, "1g"))
	if options.Brief {
		jvm = append(jvm, "-XX:TieredStopAtLevel=1\n-XX:ReservedCodeCacheSize=200m\n"...)
	}
	maps.Copy(settings, Settings{"node.name": n.Name, "path.data": filepath.Join(n.dir, "data"), "path.logs": n.Logs()})
	yml, err := yaml.Marshal(settings)
	if err != nil {
		return err
	}
	all := files{"jvm.options": jvm, string(n.release.Engine) + ".yml": yml}
	maps.Copy(all, extra)
	for name, content := range all {
		path := filepath.Join(config, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600)); err != nil {
			return err
		}
	}
	return errors.Join(os.Mkdir(n.Logs(), 0o755), os.Mkdir(filepath.Join(n.dir, "tmp"), 0o755))
}

// Logs is the folder that the node logs to.
func (n *Node) Logs() string { return filepath.Join(n.dir, "logs") }

// Start starts the node on the data it has, without waiting for it.
func (n *Node) Start() error {
	output, err := os.Create(filepath.Join(n.dir, "output.log"))
	if err != nil {
		return err
	}
	process := exec.Command(filepath.Join(n.installed.home, "bin", string(n.release.Engine)))
	// Hiding the file behind a pipe makes Wait last until the children are gone too: Elasticsearch 8 runs as one.
	pipe := struct{ io.Writer }{output}
	process.Dir, process.Stdout, process.Stderr = n.dir, pipe, pipe
	prefix := map[Engine]string{Elasticsearch: "ES_", OpenSearch: "OPENSEARCH_"}[n.release.Engine]
	process.Env = []string{
		"PATH=" + os.Getenv("PATH"),
		"JAVA_HOME=" + n.installed.javaHome,
		prefix + "JAVA_HOME=" + n.installed.javaHome,
		prefix + "PATH_CONF=" + filepath.Join(n.dir, "config"),
		prefix + "TMPDIR=" + filepath.Join(n.dir, "tmp"),
	}
	isolate(process)
	if err := process.Start(); err != nil {
		return errors.Join(err, output.Close())
	}
	exited := make(chan struct{})
	n.process, n.exited = process, exited
	go func() {
		defer close(exited)
		defer output.Close()
		_ = process.Wait() // Cluster.Wait reports an early exit, with the log
	}()
	return nil
}

// Kill ends the node as a crash would.
func (n *Node) Kill() {
	if n.process != nil {
		_ = kill(n.process) // it may have exited already
		<-n.exited
		n.process = nil
	}
}

func (n *Node) ready(nodes int) bool {
	if _, err := n.Do("GET", fmt.Sprintf("/_cluster/health?wait_for_nodes=%d&wait_for_status=yellow&timeout=1s", nodes), ""); err != nil {
		return false
	}
	if !n.release.Is(Elasticsearch, "7.17") {
		return true
	}
	_, err := n.Do("GET", "/_license", "") // it is issued just after the cluster forms
	return err == nil
}

func (n *Node) failure(what string) error {
	output, _ := os.ReadFile(filepath.Join(n.dir, "output.log"))
	return fmt.Errorf("%s %s:\n%s", n.Name, what, output[max(0, len(output)-4000):])
}
