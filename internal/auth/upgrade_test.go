package auth_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/internal/ledger"
	"github.com/credence-health/credence/schemas"
)

// The release of format 1 wrote these two ledgers, and then listed them with
// "token list --all" and GET /v1/reads. On Kafka it sends each line as one message.
const format1 = "testdata/format-1"

func format1File(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(format1, name))
	check(t, err)
	return data
}

func format1Folder(t *testing.T) ledger.Store {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(format1)))
	return ledger.Folder(dir)
}

func format1Topics(t *testing.T) ledger.Store {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	check(t, err)
	t.Cleanup(cluster.Close)
	kafka := connect.Kafka{Brokers: cluster.ListenAddrs(), Namespace: "test", Partitions: 1}
	client, err := kgo.NewClient(kgo.SeedBrokers(kafka.Brokers...))
	check(t, err)
	defer client.Close()
	for _, log := range []string{"ledger", "reads"} {
		check(t, kafka.EnsureTopics(t.Context(), schemas.Topic{Name: log}))
		var messages []*kgo.Record
		for line := range bytes.Lines(format1File(t, log+".jsonl")) {
			messages = append(messages, &kgo.Record{Topic: "test." + log, Value: bytes.TrimSpace(line)})
		}
		check(t, client.ProduceSync(t.Context(), messages...).FirstErr())
	}
	store, err := ledger.Kafka(kafka)
	check(t, err)
	t.Cleanup(store.Close)
	return store
}

func TestLedgersOfFormat1OpenWhole(t *testing.T) {
	for name, open := range map[string]func(*testing.T) ledger.Store{"folder": format1Folder, "kafka": format1Topics} {
		t.Run(name, func(t *testing.T) {
			store := open(t)
			wantFormat1Tokens(t, auth.NewTokens(store))
			wantFormat1Reads(t, auth.NewReads(store))
		})
	}
}

func wantFormat1Tokens(t *testing.T, tokens *auth.Tokens) {
	all, err := tokens.List(t.Context())
	check(t, err)
	var listed bytes.Buffer
	for _, token := range all {
		check(t, json.MarshalWrite(&listed, token))
		listed.WriteByte('\n')
	}
	if want := format1File(t, "listed-tokens.jsonl"); !bytes.Equal(listed.Bytes(), want) {
		t.Errorf("the tokens are\n%s\nwant\n%s", &listed, want)
	}

	// These secrets open nothing but the fixture.
	for secret, want := range map[string]string{
		"credence_MZDIABUNRVHN3GHK4OIJPGXX34": "officer ",
		"credence_K6PKLVJQE767DUGEGOADMGOE42": "patient Zo\u00eb",
		"credence_UBH4QWZIRN2FBB5PH3OSYL6MHX": "the token has expired",
		"credence_G7FBMAQRC4GHSBIQ7SDD7WQHHQ": "the token has been revoked",
	} {
		var got string
		if caller, err := tokens.Check(t.Context(), secret); err != nil {
			got = err.Error()
		} else {
			got = string(caller.Roles[0]) + " " + caller.Patient
		}
		if got != want {
			t.Errorf("a token gives %q, want %q", got, want)
		}
	}
}

func wantFormat1Reads(t *testing.T, reads auth.Reads) {
	page, _, err := reads.Page(t.Context(), auth.ReadFilter{}, 100)
	check(t, err)
	if len(page) == 0 || page[0].What != auth.ReadReads {
		t.Fatalf("the newest read must be the listing itself: %v", page)
	}
	listed, err := json.Marshal(map[string][]auth.Read{"reads": page[1:]})
	check(t, err)
	if want := strings.TrimSpace(string(format1File(t, "listed-reads.json"))); string(listed) != want {
		t.Errorf("the reads are\n%s\nwant\n%s", listed, want)
	}

	// That release logged an id as its caller had spelled it, here with a combining mark.
	if page, _, err = reads.Page(t.Context(), auth.ReadFilter{Patient: []string{"Zo\u00eb"}}, 100); len(page) != 2 {
		t.Errorf("a search by the id in NFC finds %d reads, want 2: %v", len(page), err)
	}
}
