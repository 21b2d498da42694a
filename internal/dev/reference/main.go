// Command reference writes docs/commands.md and docs/rules.md, or the man pages, from esctl's own help.
package main

//go:generate go run . -docs ../../../docs

import (
	"flag"
	"log"
	"os"
	"path/filepath"

	"esctl/commands"
)

func main() {
	docs := flag.String("docs", "", "write the command and rule references into this `folder`")
	man := flag.String("man", "", "write gzipped man pages into this `folder`")
	flag.Parse()

	var err error
	switch {
	case *docs != "":
		err = save(*docs, references())
	case *man != "":
		err = saveManPages(*man)
	default:
		log.Fatal("pass -docs or -man")
	}
	if err != nil {
		log.Fatal(err)
	}
}

func saveManPages(folder string) error {
	pages, err := manPages(commands.Tree())
	if err != nil {
		return err
	}
	return save(folder, compressed(pages))
}

func save(folder string, files map[string]string) error {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}
