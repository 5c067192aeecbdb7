// Command mongo puts one workload on MongoDB and prints its rate and sampled latencies as JSON.
// The first error or wrong reply ends it with a failure.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"math/rand"
	"os"
	"runtime/debug"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

var (
	uri           = flag.String("uri", "", "connection string, with the write concern")
	database      = flag.String("database", "", "database name")
	table         = flag.String("table", "", "collection name")
	firstKey      = flag.Int("first_key", 0, "lowest key")
	records       = flag.Int("records", 0, "number of consecutive keys")
	fields        = flag.Int("fields", 0, "fields in a record")
	valueBytes    = flag.Int("value_bytes", 0, "length of a field's value")
	updatePercent = flag.Int("update_percent", 0, "share of updates")
	scanPercent   = flag.Int("scan_percent", 0, "share of scans")
	longestScan   = flag.Int("longest_scan", 0, "most records in a scan")
	connections   = flag.Int("connections", 0, "concurrent clients")
	seconds       = flag.Int("seconds", 0, "length of the run")
	seed          = flag.Int64("seed", 0, "seed of all random choices")
	sampleRate    = flag.Float64("sample_rate", 0, "share of latencies to report")
)

type tally struct {
	operations  int
	latenciesUs []int64
}

func (c client) runUntil(deadline time.Time) (done tally) {
	for began := time.Now(); began.Before(deadline); began = time.Now() {
		if err := c.operate(context.Background()); err != nil {
			log.Fatal(err)
		}
		done.operations++
		if c.random.Float64() < *sampleRate {
			done.latenciesUs = append(done.latenciesUs, time.Since(began).Microseconds())
		}
	}
	return done
}

func main() {
	flag.Parse()
	debug.SetGCPercent(1000) // the live heap is tiny, so the default would collect constantly
	pool := uint64(*connections)
	server, err := mongo.Connect(options.Client().ApplyURI(*uri).SetMinPoolSize(pool).SetMaxPoolSize(pool))
	if err != nil {
		log.Fatal(err)
	}
	collection := server.Database(*database).Collection(*table)
	seeds := rand.New(rand.NewSource(*seed))
	tallies := make(chan tally)
	began := time.Now()
	for range *connections {
		c := client{collection, rand.New(rand.NewSource(seeds.Int63()))}
		go func() { tallies <- c.runUntil(began.Add(time.Duration(*seconds) * time.Second)) }()
	}
	total := tally{latenciesUs: []int64{}}
	for range *connections {
		done := <-tallies
		total.operations += done.operations
		total.latenciesUs = append(total.latenciesUs, done.latenciesUs...)
	}
	err = json.NewEncoder(os.Stdout).Encode(map[string]any{
		"per_second":           float64(total.operations) / time.Since(began).Seconds(),
		"sampled_latencies_us": total.latenciesUs,
	})
	if err != nil {
		log.Fatal(err)
	}
}
