// Reads a history of calls on records, as JSON, and prints whether it is linearizable.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/anishathalye/porcupine"
)

type call struct {
	Client            int
	Key, Kind         string
	Call, Return      int64
	Value, N          int64
	Expected, Version string
	Refused, Unknown  bool
}

// The version is empty after a write whose reply was lost, until a read shows it.
type record struct {
	exists  bool
	n       int64
	version string
}

// The states that a record can be in after the call. There are none if its reply is impossible.
func step(state, input, _ any) []any {
	before, c := state.(record), input.(call)
	after, succeeds := record{true, c.Value, c.Version}, true
	switch c.Kind {
	case "get":
		seen := record{!c.Refused, c.N, c.Version}
		if before.exists && before.version == "" {
			before.version = c.Version
		}
		return when(seen == before, seen)
	case "swap":
		succeeds = before.exists && before.version == c.Expected
		if before.exists && before.version == "" && !c.Refused {
			succeeds = true
		}
	case "insert":
		succeeds = !before.exists
	case "increment":
		after.n = before.n + 1
	case "delete":
		after, succeeds = record{}, before.exists
	}
	switch {
	case c.Unknown:
		return append(when(succeeds, after), before)
	case c.Refused:
		return when(!succeeds, before)
	case c.Kind == "increment" && c.N != after.n:
		return nil
	}
	return when(succeeds && (!after.exists || after.version > before.version), after)
}

func when(possible bool, state record) []any {
	if possible {
		return []any{state}
	}
	return nil
}

func byKey(history []porcupine.Operation) (parts [][]porcupine.Operation) {
	keys := map[string][]porcupine.Operation{}
	for _, each := range history {
		key := each.Input.(call).Key
		keys[key] = append(keys[key], each)
	}
	for _, part := range keys {
		parts = append(parts, part)
	}
	return parts
}

func main() {
	var calls []call
	if err := json.NewDecoder(os.Stdin).Decode(&calls); err != nil {
		log.Fatal(err)
	}
	var history []porcupine.Operation
	for _, c := range calls {
		history = append(history, porcupine.Operation{ClientId: c.Client, Input: c, Call: c.Call, Return: c.Return})
	}
	model := porcupine.NondeterministicModel{
		Partition: byKey,
		Init:      func() []any { return []any{record{}} },
		Step:      step,
	}
	fmt.Println(porcupine.CheckOperationsTimeout(model.ToModel(), history, time.Minute))
}
