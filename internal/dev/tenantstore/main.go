package tenantstore

import (
	"flag"
	"log"
	"os"

	"esctl/internal/dev/testserver"
)

// Main runs tenantstore load, write or measure against the server in ESCTL_URL.
func Main() {
	log.SetFlags(0)
	s := Store{Server: testserver.Server{
		URL: os.Getenv("ESCTL_URL"), CAFile: os.Getenv("ESCTL_CA_FILE"), User: os.Getenv("ESCTL_USERNAME"), Password: os.Getenv("ESCTL_PASSWORD"),
	}}
	flags := flag.NewFlagSet("tenantstore", flag.ExitOnError)
	flags.StringVar(&s.Alias, "alias", "products", "the alias, and the prefix of all other names")
	flags.IntVar(&s.Tenants, "tenants", 2000, "how many tenants")
	flags.IntVar(&s.Products, "products", 300_000, "about how many products in all")
	searches := flags.Int("searches", 300, "searches in each round of measure")
	_ = flags.Parse(os.Args[1:]) // it exits on an error

	var err error
	switch flags.Arg(0) {
	case "load":
		err = s.Load(os.Stdout)
	case "write":
		err = s.WriteUntil(os.Stdin, os.Stdout)
	case "measure":
		err = s.Measure(*searches, os.Stdout)
	default:
		log.Fatal("usage: tenantstore [flags] load|write|measure")
	}
	if err != nil {
		log.Fatal(err)
	}
}
