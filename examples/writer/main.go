// Writer stores products through an alias while esctl migrates it with --nest attrs. Deploy it before the
// cut-over: it needs no restart at the swap, or at a rollback.
//
//	echo '{"id": "1", "title": "Kettle", "attrs": {"color": "red"}}' | go run ./examples/writer http://localhost:9200/products
package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: writer URL/ALIAS < products.ndjson")
	}
	if err := run(context.Background(), os.Args[1], os.Stdin); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, aliasURL string, products io.Reader) error {
	w, err := NewWriter(ctx, aliasURL)
	for decoder := json.NewDecoder(products); err == nil; {
		var p Product
		if err = decoder.Decode(&p); errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = w.Put(ctx, p)
		}
	}
	return err
}
