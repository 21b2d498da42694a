package searchfile

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"

	"esctl/internal/workload"
)

// Stream hands visit the searches in the files and folders at paths, as workload.Read does. "-" is stdin.
func Stream(ctx context.Context, paths []string, stdin io.Reader, visit func(*workload.Search) error) (workload.Tally, error) {
	return StreamTo(ctx, paths, stdin, workload.Visitor{Search: visit})
}

// StreamTo is Stream for a visitor that may take slow writes too.
func StreamTo(ctx context.Context, paths []string, stdin io.Reader, visitor workload.Visitor) (workload.Tally, error) {
	files, _, err := Find(paths)
	if err != nil {
		return workload.Tally{}, err
	}
	sources := make([]workload.Source, len(files))
	for i, f := range files {
		file, err := f.open(stdin, mayBeLog)
		if err != nil {
			return workload.Tally{}, err
		}
		defer file.Close()
		if sources[i], err = file.source(f.inFolder); err != nil {
			return workload.Tally{}, err
		}
		// A slow log that cannot be read is no stray file.
		sources[i].Optional = f.inFolder && (len(file.head) == 0 || !strings.Contains(strings.ToLower(f.Name), "slowlog"))
	}
	return workload.Read(ctx, sources, visitor)
}

// mayBeLog also takes what is in no other format for a log, since that is read in little memory, and
// tells line by line what is wrong.
func mayBeLog(text []byte) bool {
	lined := withNewlines(text)
	first := firstLines(lined, 1)
	spread := len(first) == 1 && first[0][0] == '{' && !bytes.HasSuffix(bytes.TrimSpace(first[0]), []byte("}"))
	return !spread && !isConsole(lined) && !isMulti(lined) || IsLog(text)
}

func (o *opened) source(inFolder bool) (workload.Source, error) {
	if o.isLog {
		return o.log(), nil
	}
	searches, err := o.parse()
	source := workload.Source{Name: o.name}
	for _, s := range searches {
		logged := s.asLogged()
		if !workload.IsSearch(logged.Body) {
			source.Searches, err = nil, fmt.Errorf("%s is JSON, but no search", s.Name())
			break
		}
		source.Searches = append(source.Searches, logged)
	}
	if inFolder { // the tally names it as a file without searches
		return source, nil
	}
	return source, err
}
