// Command countdown is a gateway with an engine of its own. It builds without cgo.
//
//	go run ./examples/countdown
//	go run ./cmd/tailgate sql -e 'COUNTDOWN 10'
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/tailgate-sql/tailgate/config"
	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/gateway"
)

func main() {
	file := flag.String("config", "", "YAML file to read")
	flag.Parse()
	if err := run(*file); err != nil {
		log.Fatal(err)
	}
}

func run(file string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	c, err := config.Load(config.Sources{File: file})
	if err != nil {
		return err
	}
	if len(c.Engines) == 0 {
		c.Engines["rocket"] = config.Engine{Type: "countdown"}
	}
	server, err := gateway.Start(ctx, gateway.Options{
		Config:    c,
		Factories: map[string]engine.Factory{"countdown": factory},
	})
	if err != nil {
		return err
	}
	fmt.Printf("Listening on jdbc:hive2://%s\n", server.Addr())
	<-ctx.Done()
	return server.Close(context.Background())
}
