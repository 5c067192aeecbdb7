package main

import (
	"context"
	"encoding/base64"
	"fmt"
	"math/rand"
	"strconv"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// A client makes one operation at a time and checks its reply.
type client struct {
	collection *mongo.Collection
	random     *rand.Rand
}

func (c client) operate(ctx context.Context) error {
	switch choice := c.random.Intn(100); {
	case choice < *updatePercent:
		return c.update(ctx, c.random.Intn(*records))
	case choice < *updatePercent+*scanPercent:
		return c.scan(ctx, c.random.Intn(*records-*longestScan+1), 1+c.random.Intn(*longestScan))
	default:
		return c.read(ctx, c.random.Intn(*records))
	}
}

func (c client) read(ctx context.Context, index int) error {
	record, err := c.collection.FindOne(ctx, one("_id", keyAt(index))).Raw()
	if err != nil {
		return fmt.Errorf("read of %s: %w", keyAt(index), err)
	}
	return check(record, index)
}

func (c client) update(ctx context.Context, index int) error {
	noise := make([]byte, *valueBytes)
	c.random.Read(noise)
	value := base64.URLEncoding.EncodeToString(noise)[:*valueBytes]
	field := "field" + strconv.Itoa(c.random.Intn(*fields))
	result, err := c.collection.UpdateOne(ctx, one("_id", keyAt(index)), one("$set", one(field, value)))
	if err == nil && result.ModifiedCount != 1 {
		return fmt.Errorf("update of %s changed %d records", keyAt(index), result.ModifiedCount)
	}
	return err
}

func (c client) scan(ctx context.Context, start, length int) error {
	inOrder := options.Find().SetSort(one("_id", 1)).SetLimit(int64(length))
	cursor, err := c.collection.Find(ctx, one("_id", one("$gte", keyAt(start))), inOrder)
	if err != nil {
		return err
	}
	defer cursor.Close(ctx)
	seen := 0
	for ; cursor.Next(ctx); seen++ {
		if err := check(cursor.Current, start+seen); err != nil {
			return err
		}
	}
	if cursor.Err() == nil && seen != length {
		return fmt.Errorf("scan from %s gave %d records, not %d", keyAt(start), seen, length)
	}
	return cursor.Err()
}

// check leaves the record undecoded, which keeps the generator cheaper than the server.
func check(record bson.Raw, index int) error {
	key, _ := record.Lookup("_id").StringValueOK()
	if key != keyAt(index) || len(record) < *fields**valueBytes {
		return fmt.Errorf("wanted the whole of %s, got %d bytes of %q", keyAt(index), len(record), key)
	}
	return nil
}

func keyAt(index int) string {
	return strconv.Itoa(*firstKey + index)
}

func one(name string, value any) bson.D {
	return bson.D{{Key: name, Value: value}}
}
